// Which of the map's pictures are shown at a zoom, so that none covers another.

/** The points, spread from 0 to `width` across and from 0 to 1 down. */
export function stretched(points, width) {
  const [across, down] = ["x", "y"].map((axis) => {
    const values = points.map((point) => point[axis]);
    const [least, most] = [Math.min(...values), Math.max(...values)];
    return (value) => (most > least ? (value - least) / (most - least) : 0.5);
  });
  return points.map((point) => ({ ...point, x: across(point.x) * width, y: down(point.y) }));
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
  for (let left = points.length, chosen = 0; left > 0; ) {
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
