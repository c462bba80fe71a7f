// Where the map's pictures stand, and which are shown at a zoom, so that none covers another.

import { clamp } from "../core/dom.js";

/**
 * Gives each point a cell of its own, as near to its place as the others allow; its x and y become
 * the cell's middle. The lattice is halved again and again, and when one half has more points than
 * cells, those nearest to the other half go over.
 */
export function onLattice(points, size) {
  const [across, down] = ["x", "y"].map((axis, index) => {
    const values = points.map((point) => point[axis]);
    const [least, most] = [Math.min(...values), Math.max(...values)];
    return (value) => size[index] * (most > least ? (value - least) / (most - least) : 0.5);
  });
  function settle(members, corner, extent) {
    if (!members.length) return [];
    const cells = extent[0] * extent[1];
    if (cells === 1) return [{ ...members[0].point, x: corner[0] + 0.5, y: corner[1] + 0.5 }];
    const axis = extent[0] >= extent[1] ? 0 : 1;
    const half = extent[axis] >> 1;
    const room = half * extent[1 - axis];
    const wanting = members.filter(({ at }) => at[axis] < corner[axis] + half).length;
    const split = clamp(wanting, members.length - (cells - room), room);
    members.sort((one, other) => one.at[axis] - other.at[axis]);
    const further = [
      corner.with(axis, corner[axis] + half),
      extent.with(axis, extent[axis] - half),
    ];
    const nearer = settle(members.slice(0, split), corner, extent.with(axis, half));
    return nearer.concat(settle(members.slice(split), ...further));
  }
  return settle(
    points.map((point) => ({ point, at: [across(point.x), down(point.y)] })),
    [0, 0],
    size,
  );
}

/**
 * Orders the points so that each is the farthest from all before it, and gives each that distance
 * as its `room`. The points with room for a picture are then a prefix, at any zoom. Distance is the
 * larger of the two offsets, because pictures are fitted into squares.
 */
export function byRoom(points) {
  const xs = Float32Array.from(points, ({ x }) => x);
  const ys = Float32Array.from(points, ({ y }) => y);
  const rooms = new Float32Array(points.length).fill(Infinity);
  const indices = Int32Array.from(points.keys());
  const ordered = [];
  for (let left = points.length, chosen = 0; left > 0;) {
    const [x, y] = [xs[chosen], ys[chosen]];
    ordered.push({ ...points[indices[chosen]], room: rooms[chosen] });
    left--;
    for (const values of [xs, ys, rooms, indices]) values[chosen] = values[left];
    chosen = 0;
    for (let other = 0; other < left; other++) {
      const distance = Math.max(Math.abs(xs[other] - x), Math.abs(ys[other] - y));
      if (distance < rooms[other]) rooms[other] = distance;
      if (rooms[other] > rooms[chosen]) chosen = other;
    }
  }
  return ordered;
}

/** Whether the outline, a list of [x, y], goes round the point. */
export function encloses(outline, { x, y }) {
  let inside = false;
  outline.forEach(([fromX, fromY], index) => {
    const [toX, toY] = outline.at(index - 1);
    const crosses = fromY > y !== toY > y;
    if (crosses && x < fromX + ((y - fromY) * (toX - fromX)) / (toY - fromY)) inside = !inside;
  });
  return inside;
}
