// The colour maps, and the controls of the colour range. The server sends a level for each pixel.
import { byId, setValue } from "./common.js";

const LEVELS = 255; // the one after them is that of an invalid cell

// As matrixview has them. Viridis and inferno are by Stéfan van der Walt, Nathaniel Smith and
// Eric Firing (CC0).
const MAPS = {
  inferno: { invalid: 0x9aa7b0, stops: [0x000004, 0x210c4a, 0x57106e, 0x8a226a, 0xbc3754, 0xe45a31, 0xf98e09, 0xf9cb35, 0xfcffa4] },
  viridis: { invalid: 0xc8c8c8, stops: [0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725] },
  grey: { invalid: 0xd9534f, stops: [0x000000, 0xffffff] },
  diverging: { invalid: 0x808080, stops: [0x0b3270, 0x2a6cb0, 0x6aa8d2, 0xbcd8ea, 0xf7f7f7, 0xf5c8b2, 0xe0866a, 0xb93a36, 0x6b0a20] },
};

const channels = (colour) => [colour >> 16, (colour >> 8) & 255, colour & 255];

// A pixel of an ImageData for each level.
function paletteOf({ stops, invalid }) {
  const bytes = new Uint8ClampedArray(4 * (LEVELS + 1)).fill(255);
  for (let level = 0; level < LEVELS; level++) {
    const place = (level / (LEVELS - 1)) * (stops.length - 1);
    const below = Math.min(Math.floor(place), stops.length - 2);
    const [from, to] = [channels(stops[below]), channels(stops[below + 1])];
    bytes.set(from.map((value, i) => value + (to[i] - value) * (place - below)), 4 * level);
  }
  bytes.set(channels(invalid), 4 * LEVELS);
  return new Uint32Array(bytes.buffer);
}

const PALETTES = Object.fromEntries(Object.entries(MAPS).map(([name, map]) => [name, paletteOf(map)]));

// `levels` has one plane, or red, green and blue, one after the other.
function imageOf(levels, width, height, palette) {
  const image = new ImageData(width, height);
  const [pixels, count] = [new Uint32Array(image.data.buffer), width * height];
  if (levels.length === count) {
    for (let i = 0; i < count; i++) pixels[i] = palette[levels[i]];
    return image;
  }
  image.data.fill(255);
  for (let plane = 0; plane < 3; plane++)
    for (let i = 0; i < count; i++) image.data[4 * i + plane] = levels[plane * count + i];
  return image;
}

export class Colours {
  #fixed = [0, 1];

  constructor(changed) {
    byId("colours").addEventListener("change", ({ target }) => {
      if (target.type === "number") byId("ends").value = "fixed";
      const ends = [byId("low").valueAsNumber, byId("high").valueAsNumber];
      if (ends.every(Number.isFinite)) this.#fixed = ends;
      changed();
    });
  }

  get component() {
    return byId("component").value || null;
  }

  get request() {
    const [low, high] = this.#fixed;
    return { ends: byId("ends").value, low, high, scale: byId("scale").value, component: this.component };
  }

  // Shows a picture's range, and returns its pixels.
  paint({ width, height, low, high }, levels) {
    const inColour = levels.length > width * height;
    const palette = PALETTES[inColour ? "grey" : byId("map").value];
    byId("map").hidden = inColour;
    if (byId("ends").value !== "fixed") {
      const digits = Math.min(17, 5 + Math.max(0, Math.ceil(Math.log10(Math.abs(high) / (high - low) || 1))));
      const short = (value) => (Number.isInteger(value) ? value : Number(value.toPrecision(digits)));
      setValue(byId("low"), short(low));
      setValue(byId("high"), short(high));
    }
    const ramp = Uint8Array.from({ length: LEVELS }, (_, level) => level);
    byId("ramp").getContext("2d").putImageData(imageOf(ramp, LEVELS, 1, palette), 0, 0);
    return imageOf(levels, width, height, palette);
  }
}
