// Regions as cudareduce takes them: x, y, width and height, or cx, cy and radius.
// Boxes and places count from the frame's top left corner, where cell 0 has its centre at 0.5.
import { clamp } from "./common.js";

export const isCircle = (region) => "radius" in region;
const toHalves = (value) => Math.round(2 * value) / 2;

// Left, top, right and bottom.
export function boxOf(region) {
  const { x, y, width, height, cx, cy, radius } = region;
  return isCircle(region)
    ? [cx + 0.5 - radius, cy + 0.5 - radius, cx + 0.5 + radius, cy + 0.5 + radius]
    : [x, y, x + width, y + height];
}

// The rectangle of whole cells between two places, of at least one cell and within the frame.
export function rectangleBetween(from, to, frame) {
  const [[x, width], [y, height]] = frame.map((side, axis) => {
    const low = clamp(Math.round(Math.min(from[axis], to[axis])), 0, side - 1);
    return [low, clamp(Math.round(Math.max(from[axis], to[axis])), low + 1, side) - low];
  });
  return { x, y, width, height };
}

export function circleAround(centre, edge, frame) {
  const [cx, cy] = centre.map((at, axis) => clamp(toHalves(at - 0.5), 0, frame[axis] - 1));
  return { cx, cy, radius: Math.max(1, toHalves(Math.hypot(edge[0] - centre[0], edge[1] - centre[1]))) };
}

export function moved(region, by, frame) {
  const [dx, dy] = by.map(Math.round);
  if (isCircle(region))
    return { ...region, cx: clamp(region.cx + dx, 0, frame[0] - 1), cy: clamp(region.cy + dy, 0, frame[1] - 1) };
  const x = clamp(region.x + dx, 0, frame[0] - region.width);
  return { ...region, x, y: clamp(region.y + dy, 0, frame[1] - region.height) };
}

// `handle` is -1, 0 or 1 on each axis: the edge that moves, if any.
export function resized(region, handle, by, frame) {
  if (isCircle(region))
    return { ...region, radius: Math.max(1, region.radius + toHalves(handle[0] * by[0] + handle[1] * by[1])) };
  const box = boxOf(region);
  handle.forEach((side, axis) => {
    if (side) box[axis + side + 1] += by[axis];
  });
  return { ...region, ...rectangleBetween(box.slice(0, 2), box.slice(2), frame) };
}
