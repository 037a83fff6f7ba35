"""The server of pipelines/live. The page itself is in web/."""
