/* The subject in whole pipelines, between real sources and sinks. */
#pragma once

#include "tests/contract/witness.h"

/* SOURCE ! the subject ! REST, in NULL. The element named "sink" is watched. */
Witness *pipeline_new(const Trial *trial, const gchar *source, const gchar *rest);

/* Plays, and waits for the end or an error. */
void pipeline_play_out(Witness *witness);
void pipeline_await_state(Witness *witness);

/* Changes at random between the four states, without waiting for a preroll. */
void pipeline_change_states(Witness *witness, guint changes);
