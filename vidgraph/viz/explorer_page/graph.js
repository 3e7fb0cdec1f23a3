// The little graph work that the page does for itself.

// Edge e has the ends edges[2 * e] and edges[2 * e + 1]. So from an end's index, `end >> 1` is its
// edge and `end ^ 1` is the other end.
const endsAt = Array.from(frameOf, () => []);
edges.forEach((node, end) => endsAt[node].push(end));

const sum = (a, b) => a + b;

// Dijkstra's algorithm, on a binary heap of [distance, node]. `extend` adds an edge to a path's
// length: `sum` for geodesic paths, and `Math.max` for minimax ones. Edges above `longest` are shut.
function search(source, extend, longest = Infinity) {
  const distances = new Float64Array(frameOf.length).fill(Infinity);
  const cameFrom = new Int32Array(frameOf.length).fill(NONE);
  const heap = [[(distances[source] = 0), source]];
  const swap = (i, j) => ([heap[i], heap[j]] = [heap[j], heap[i]]);
  while (heap.length) {
    swap(0, heap.length - 1);
    const [distance, node] = heap.pop();
    for (let i = 0, child = 1; child < heap.length; i = child, child = 2 * i + 1) {
      if (child + 1 < heap.length && heap[child + 1][0] < heap[child][0]) child++;
      if (heap[i][0] <= heap[child][0]) break;
      swap(i, child);
    }
    if (distance > distances[node]) continue;
    for (const end of endsAt[node]) {
      const other = edges[end ^ 1];
      const onward = extend(distance, lengths[end >> 1]);
      if (onward >= distances[other] || lengths[end >> 1] > longest) continue;
      cameFrom[other] = end;
      let i = heap.push([(distances[other] = onward), other]) - 1;
      for (; i && heap[i][0] < heap[(i - 1) >> 1][0]; i = (i - 1) >> 1) swap(i, (i - 1) >> 1);
    }
  }
  return { distances, cameFrom };
}

// The edges of the path that a search found to `target`.
function trace({ cameFrom }, target) {
  const path = [];
  for (let end = cameFrom[target]; end !== NONE; end = cameFrom[edges[end]]) path.push(end >> 1);
  return path;
}

// A merge tree arrives as rows of (absorbed node, surviving node). Each segment is known by its one
// node that is not yet absorbed.
function treeLevel(method, count) {
  const root = Int32Array.from(frameOf.keys());
  // From the last merge back, a survivor's own root is always settled first.
  for (let m = frameOf.length - count - 1; m >= 0; m--) root[method.absorptions[2 * m]] = root[method.absorptions[2 * m + 1]];
  return { count, segments: root.map((node) => node + 1), colorOf: (segment) => method.colors[segment - 1] };
}

// The number of the merge that first puts two nodes in one segment, or NONE.
function joiningMerge({ absorptions }, a, b) {
  for (let m = 0; 2 * m < absorptions.length; m++) {
    if (absorptions[2 * m] === a) a = absorptions[2 * m + 1];
    if (absorptions[2 * m] === b) b = absorptions[2 * m + 1];
    if (a === b) return m;
  }
  return NONE;
}

// The edges between the segment of node `a` and that of node `b`.
function border(segments, a, b) {
  const found = [];
  for (let end = 0; end < edges.length; end++) {
    if (segments[edges[end]] === segments[a] && segments[edges[end ^ 1]] === segments[b]) found.push(end >> 1);
  }
  return found;
}

// An attribute's mean over some edges, each weighted by how much its nodes touch.
function meanOver(some, values) {
  const defined = some.filter((e) => !Number.isNaN(values[e]));
  const total = (term) => defined.reduce((sofar, e) => sofar + term(e) * data.contact[e], 0);
  return total((e) => values[e]) / total(() => 1);
}
