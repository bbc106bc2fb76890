// Places a graph's nodes: a force simulation for each connected part, then the parts in rows.
// A node is {x, y, edges} and an edge is {head, tail}. These functions are generators that yield
// between steps, so that the page answers while a large graph is arranged.

const LINK = 90, REPULSION = 260, GRAVITY = 0.012, STEPS = 140, MARGIN = 80;

const across = (edge, node) => (edge.head === node ? edge.tail : edge.head);

function* arrange(nodes, aspect) {
  const parts = connectedParts(nodes);
  for (const part of parts) if (part.length > 2) yield* relax(part);
  pack(parts, aspect);
}

// Each part is drawn as a tree of rings around its busiest node, which leaves the forces little to untangle.
function connectedParts(nodes) {
  const seen = new Set(), parts = [];
  for (const root of [...nodes].sort((a, b) => b.edges.length - a.edges.length)) {
    if (seen.has(root)) continue;
    seen.add(root);
    const tree = [{ node: root, depth: 0, size: 1, from: -Math.PI, angle: 2 * Math.PI }];
    for (const parent of tree) {
      for (const node of parent.node.edges.map((edge) => across(edge, parent.node))) {
        if (!seen.has(node)) tree.push({ node, parent, depth: parent.depth + 1, size: 1 });
        seen.add(node);
      }
    }
    for (const branch of tree.slice(1).reverse()) branch.parent.size += branch.size;
    const ring = LINK * Math.max(1.5, Math.sqrt(tree.length) / 2 / (tree.at(-1).depth + 1));
    for (const branch of tree) {
      const { node, parent, depth } = branch;
      if (parent) {
        branch.angle = (parent.angle * branch.size) / (parent.size - 1);
        branch.from = parent.from;
        parent.from += branch.angle;
      }
      const direction = branch.from + branch.angle / 2 + (tree.length > 2 ? Math.sin(tree.length + branch.from * 99) / 9 : 0);
      node.x = depth * ring * Math.cos(direction);
      node.y = depth * ring * Math.sin(direction);
    }
    parts.push(tree.map((branch) => branch.node));
  }
  return parts.sort((a, b) => b.length - a.length);
}

function* relax(nodes) {
  const bodies = new Map(nodes.map((node) => [node, { x: node.x, y: node.y, dx: 0.1, dy: 0.1 }]));
  const all = [...bodies.values()];
  const springs = nodes.flatMap((node) =>
    node.edges.filter((edge) => edge.head === node && edge.tail !== node).map(({ head, tail }) => {
      const [heads, tails] = [head.edges.length, tail.edges.length];
      // The end with fewer edges gives way, and a spring between two hubs is weak.
      return { a: bodies.get(head), b: bodies.get(tail), share: tails / (heads + tails), stiffness: 1 / Math.min(heads, tails) };
    }),
  );
  for (let step = 0; step < STEPS; step++) {
    const heat = 0.01 ** (step / STEPS), cells = quadtree(all);
    for (const body of all) repel(body, cells, REPULSION * heat);
    for (const { a, b, share, stiffness } of springs) {
      const x = b.x + b.dx - a.x - a.dx, y = b.y + b.dy - a.y - a.dy;
      const pull = (1 - LINK / (Math.sqrt(x * x + y * y) + 1)) * stiffness * heat;
      a.dx += x * pull * share;
      a.dy += y * pull * share;
      b.dx -= x * pull * (1 - share);
      b.dy -= y * pull * (1 - share);
    }
    const gravity = GRAVITY * heat * Math.min(8, 1 + nodes.length / 150);
    for (const body of all) {
      body.x += body.dx = (body.dx - body.x * gravity) * 0.6;
      body.y += body.dy = (body.dy - body.y * gravity) * 0.6;
    }
    yield;
  }
  for (const [node, { x, y }] of bodies) Object.assign(node, { x, y });
}

function bounds(points) {
  let left = Infinity, top = Infinity, right = -Infinity, bottom = -Infinity;
  for (const { x, y } of points) {
    if (x < left) left = x;
    if (x > right) right = x;
    if (y < top) top = y;
    if (y > bottom) bottom = y;
  }
  return { left, top, width: right - left, height: bottom - top };
}

// Barnes and Hut's approximation: from afar, a cell of bodies pushes as one.
function quadtree(bodies) {
  const { left, top, width, height } = bounds(bodies), size = Math.max(width, height);
  const cell = { x: left + width / 2, y: top + height / 2, mass: bodies.length, size, children: null };
  if (size < 0.01) return cell;
  const quarters = [[], [], [], []];
  for (const body of bodies) quarters[(body.x > cell.x ? 1 : 0) + (body.y > cell.y ? 2 : 0)].push(body);
  cell.children = quarters.filter((quarter) => quarter.length).map(quadtree);
  cell.x = cell.children.reduce((sum, child) => sum + child.x * child.mass, 0) / cell.mass;
  cell.y = cell.children.reduce((sum, child) => sum + child.y * child.mass, 0) / cell.mass;
  return cell;
}

function repel(body, cell, strength) {
  const x = body.x - cell.x, y = body.y - cell.y, squared = x * x + y * y;
  if (cell.children && cell.size * cell.size > squared / 2) {
    for (const child of cell.children) repel(body, child, strength);
    return;
  }
  const push = (strength * cell.mass) / (squared + 25);
  body.dx += x * push;
  body.dy += y * push;
}

// The largest part stands on the left; the others fill rows beside it, then below it.
function pack(parts, aspect) {
  const boxes = parts.map((nodes) => {
    const box = bounds(nodes);
    return { ...box, nodes, width: box.width + 1.6 * MARGIN, height: box.height + MARGIN };
  });
  const [first, ...others] = boxes.sort((a, b) => b.height - a.height);
  if (!first) return;
  const area = boxes.reduce((sum, box) => sum + box.width * box.height, 0);
  const width = Math.max(Math.sqrt(area * aspect) * 1.1, first.width);
  let x = 0, y = 0, rowHeight = 0;
  for (const box of [first, ...others]) {
    if (x > 0 && x + box.width > width) {
      y += rowHeight;
      x = y < first.height && first.width + box.width <= width ? first.width : 0;
      if (x === 0) y = Math.max(y, first.height);
      rowHeight = 0;
    }
    for (const node of box.nodes) Object.assign(node, { x: node.x - box.left + x, y: node.y - box.top + y });
    x += box.width;
    if (box !== first) rowHeight = Math.max(rowHeight, box.height);
  }
}
