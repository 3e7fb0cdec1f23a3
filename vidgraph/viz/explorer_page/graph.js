// The data, and the little graph work that the page does for itself.

async function unpack(value) {
  if (value === null || typeof value !== "object") return value;
  if (value.type && value.data !== undefined) {
    const bytes = Uint8Array.from(atob(value.data), (c) => c.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    const buffer = await new Response(stream).arrayBuffer();
    return value.type === "i4" ? new Int32Array(buffer) : new Float32Array(buffer);
  }
  for (const key of Object.keys(value)) value[key] = await unpack(value[key]);
  return value;
}

function root(parent, i) {
  while (parent[i] !== i) i = parent[i] = parent[parent[i]];
  return i;
}

// Replay merges until `count` segments remain or `stop` says so. A root is its segment's
// first-ranked node, which lends the segment its colour.
function replay({ merges, ranks }, count, stop = () => false) {
  const parent = Int32Array.from(ranks.keys());
  let made = 0;
  for (; made < Math.min(ranks.length - count, merges.length / 2) && !stop(parent); made++) {
    const a = root(parent, merges[2 * made]);
    const b = root(parent, merges[2 * made + 1]);
    if (ranks[a] < ranks[b]) parent[b] = a;
    else parent[a] = b;
  }
  return { parent, made };
}

function cutTree(method, count) {
  const { parent } = replay(method, count);
  return parent.map((_, i) => method.ranks[root(parent, i)]);
}

// The merge that first puts two nodes in one segment, if any does.
function joiningMerge(method, a, b) {
  const together = (parent) => root(parent, a) === root(parent, b);
  const { parent, made } = replay(method, 1, together);
  if (!made || !together(parent)) return null;
  return { count: parent.length - made, cost: method.heights[made - 1] };
}

function neighbourLists({ frameOf, edges }) {
  const lists = Array.from(frameOf, () => []);
  edges.forEach((node, end) => lists[node].push(end));
  return lists;
}

// Dijkstra's algorithm, with a binary heap of [distance, node].
function geodesicField({ edges, lengths }, lists, source) {
  const best = new Float64Array(lists.length).fill(Infinity);
  const heap = [[(best[source] = 0), source]];
  const swap = (i, j) => ([heap[i], heap[j]] = [heap[j], heap[i]]);
  while (heap.length) {
    swap(0, heap.length - 1);
    const [distance, node] = heap.pop();
    for (let i = 0, child = 1; child < heap.length; i = child, child = 2 * i + 1) {
      if (child + 1 < heap.length && heap[child + 1][0] < heap[child][0]) child++;
      if (heap[i][0] <= heap[child][0]) break;
      swap(i, child);
    }
    if (distance > best[node]) continue;
    for (const end of lists[node]) {
      const other = edges[end ^ 1];
      const onward = distance + lengths[end >> 1];
      if (onward >= best[other]) continue;
      let i = heap.push([(best[other] = onward), other]) - 1;
      for (; i && heap[i][0] < heap[(i - 1) >> 1][0]; i = (i - 1) >> 1) swap(i, (i - 1) >> 1);
    }
  }
  return best;
}
