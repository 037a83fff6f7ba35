// The talk with the server. One request is under way at a time, so a slow link gets fewer
// pictures and never older ones, and no answer overtakes a change.

const PICTURE_MS = 1000 / 30;
const IDLE_MS = 200; // between two looks at a frame that stands still
const RETRY_MS = 2000;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

class Refusal extends Error {}

// An answer is the length of its JSON in four bytes, the JSON, and then the picture's levels.
async function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Refusal(await response.text());
  const bytes = new Uint8Array(await response.arrayBuffer());
  const end = 4 + new DataView(bytes.buffer).getUint32(0, true);
  return [JSON.parse(new TextDecoder().decode(bytes.subarray(4, end))), bytes.subarray(end)];
}

export class Link {
  #waiting = new Map();
  #woken = false;
  #wake = () => {};

  get hasChangesToSend() {
    return this.#waiting.size > 0;
  }

  // Resolves to the server's answer, or to null where it refuses. It takes the place of a change
  // with the same key that still waits.
  send(path, body = {}, key = Symbol()) {
    this.#waiting.get(key)?.resolve({});
    this.wake();
    return new Promise((resolve) => this.#waiting.set(key, { path, body, resolve }));
  }

  wake() {
    this.#woken = true;
    this.#wake();
  }

  // Looks at the server for ever, while the tab is in view. `page.show` says whether frames flow.
  async run(page) {
    for (;;) {
      await new Promise(requestAnimationFrame);
      // The wait for the next animation frame makes up the rest.
      const soonest = sleep(PICTURE_MS - 8);
      this.#woken = false;
      let answer;
      try {
        await this.#sendChanges(page);
        answer = await post("look", page.request());
      } catch (error) {
        this.#waiting.clear();
        page.lost(error instanceof Refusal ? error.message : null);
        await sleep(RETRY_MS);
        continue;
      }
      if (!page.show(...answer) && !this.#woken)
        await Promise.race([sleep(IDLE_MS), new Promise((resolve) => (this.#wake = resolve))]);
      await soonest;
    }
  }

  async #sendChanges(page) {
    for (const key of [...this.#waiting.keys()]) {
      const { path, body, resolve } = this.#waiting.get(key);
      this.#waiting.delete(key);
      try {
        resolve((await post(path, body))[0]);
      } catch (error) {
        resolve(null);
        if (!(error instanceof Refusal)) throw error;
        page.refused(error.message);
      }
    }
  }
}
