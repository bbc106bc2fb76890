// Draws nodes {name, x, y} and edges {head, tail, relation, bend} on a canvas, and handles the pointer.

const MAX_EDGE_LABELS = 40, MAX_NODE_LABELS = 250, MAX_ARROWS = 1500, MAX_LABEL_LENGTH = 32;

class View {
  nodes = [];
  edges = [];
  selected = null;
  hovered = null;
  camera = { x: 0, y: 0, scale: 1 };

  constructor(canvas, { onPick, onHover }) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
    new ResizeObserver(() => this.fit()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.zoom(Math.exp(-event.deltaY * (event.ctrlKey || event.deltaMode ? 0.02 : 0.002)), event.offsetX, event.offsetY);
    }, { passive: false });

    let drag = null;
    const hover = (item) => {
      if (item === this.hovered) return;
      canvas.style.cursor = item ? "pointer" : "";
      onHover((this.hovered = item));
      this.redraw();
    };
    canvas.onpointerdown = ({ offsetX: x, offsetY: y, pointerId, isPrimary }) => {
      if (!isPrimary) return;
      canvas.setPointerCapture(pointerId);
      drag = { x, y, item: this.itemAt(x, y), moved: false };
    };
    canvas.onpointermove = ({ offsetX: x, offsetY: y, isPrimary }) => {
      if (!drag) return hover(this.itemAt(x, y));
      if (!isPrimary || !(drag.moved ||= Math.hypot(x - drag.x, y - drag.y) > 4)) return;
      const [target, sign] = drag.item?.edges ? [drag.item, 1] : [this.camera, -1];
      target.x += (sign * (x - drag.x)) / this.camera.scale;
      target.y += (sign * (y - drag.y)) / this.camera.scale;
      Object.assign(drag, { x, y });
      this.redraw();
    };
    canvas.onpointerup = () => {
      if (drag && !drag.moved) {
        hover(null);
        onPick(drag.item);
      }
      drag = null;
    };
    canvas.onpointercancel = () => (drag = null);
    canvas.onpointerleave = () => hover(null);
  }

  show(edges) {
    this.edges = edges;
    this.nodes = [...new Set(edges.flatMap((edge) => [edge.head, edge.tail]))].sort((a, b) => b.degree - a.degree);
    this.hovered = null;
    this.redraw();
  }

  fit(nodes = this.nodes) {
    if (nodes.length) {
      const { left, top, width, height } = bounds(nodes), { clientWidth, clientHeight } = this.canvas;
      const scale = Math.min(2.2, Math.max(clientWidth - 140, 50) / width, Math.max(clientHeight - 120, 50) / height);
      this.camera = { x: left + width / 2, y: top + height / 2, scale };
    }
    this.redraw();
  }

  zoom(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const { camera, canvas } = this, scale = Math.min(8, Math.max(0.002, camera.scale * factor));
    camera.x += (x - canvas.clientWidth / 2) * (1 / camera.scale - 1 / scale);
    camera.y += (y - canvas.clientHeight / 2) * (1 / camera.scale - 1 / scale);
    camera.scale = scale;
    this.redraw();
  }

  radius(node) {
    return Math.max(0.6, Math.min(4 + Math.sqrt(node.degree) * 1.3, 22) * Math.min(1, this.camera.scale ** 0.65));
  }

  // The point at `t` (0 to 1) along an edge, on the screen. Edges that join the same nodes bend apart.
  along({ head, tail, bend }, t) {
    if (head === tail) {
      const size = this.radius(head) * (1.6 + Math.abs(bend));
      return [head.left + size * Math.sin(2 * Math.PI * t), head.top + size * (Math.cos(2 * Math.PI * t) - 1)];
    }
    const x = tail.left - head.left, y = tail.top - head.top;
    const aside = bend && bend * t * (1 - t) * Math.min(0.8, 80 / Math.hypot(x, y));
    return [head.left + x * t - y * aside, head.top + y * t + x * aside];
  }

  points(edge) {
    const count = edge.bend || edge.head === edge.tail ? 12 : 1;
    return Array.from({ length: count + 1 }, (_, step) => this.along(edge, step / count));
  }

  itemAt(x, y) {
    let best = null, reach = 4;
    const offer = (item, distance) => distance < reach && ([best, reach] = [item, distance]);
    for (const node of this.nodes) offer(node, Math.hypot(node.left - x, node.top - y) - this.radius(node));
    if (best) return best;
    reach = 6;
    for (const edge of this.edges) {
      this.points(edge).reduce(([fromX, fromY], [toX, toY]) => {
        const dx = toX - fromX, dy = toY - fromY;
        const t = Math.max(0, Math.min(1, ((x - fromX) * dx + (y - fromY) * dy) / (dx * dx + dy * dy)));
        offer(edge, Math.hypot(fromX + t * dx - x, fromY + t * dy - y));
        return [toX, toY];
      });
    }
    return best;
  }

  redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.draw();
    });
  }

  draw() {
    const { canvas, pen, camera } = this, { clientWidth: width, clientHeight: height } = canvas;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const theme = getComputedStyle(canvas), colour = (name) => theme.getPropertyValue(`--${name}`);
    for (const node of this.nodes) {
      node.left = (node.x - camera.x) * camera.scale + width / 2;
      node.top = (node.y - camera.y) * camera.scale + height / 2;
      node.outside = (node.left < 0) | ((node.left > width) << 1) | ((node.top < 0) << 2) | ((node.top > height) << 3);
    }
    const edges = this.edges.filter(({ head, tail }) => !(head.outside & tail.outside));
    const nodes = this.nodes.filter((node) => !node.outside);
    const marks = [this.selected, this.hovered];
    const lit = edges.filter((edge) => marks.includes(edge) || edge.head === this.hovered || edge.tail === this.hovered);
    const litNodes = new Set(lit.flatMap((edge) => [edge.head, edge.tail]));
    const sparse = edges.length <= MAX_ARROWS;

    pen.globalAlpha = (sparse ? 0.75 : 0.45) * (lit.length && edges.length > MAX_EDGE_LABELS ? 0.45 : 1);
    // Lines no wider than a device pixel are drawn many times faster.
    for (const edge of edges) this.drawEdge(edge, sparse ? 1.4 : 1 / devicePixelRatio, sparse && camera.scale > 0.25);
    pen.globalAlpha = 1;
    for (const edge of lit) this.drawEdge(edge, lit.length > MAX_EDGE_LABELS ? 1.5 : 3, true);
    pen.fillStyle = colour("faint");
    for (const node of nodes) this.drawNode(node);
    pen.fillStyle = colour("accent");
    for (const node of litNodes) this.drawNode(node);

    const label = this.labeller(colour("ground"));
    const named = [...new Set([...litNodes, ...nodes])].slice(0, MAX_NODE_LABELS);
    for (const node of named) {
      const font = litNodes.has(node) ? "600 13px" : "12px";
      // On the side that its edges leave free, if there is room there.
      const pull = node.edges.reduce((sum, edge) => sum + across(edge, node).y - node.y, 0);
      const offset = (this.radius(node) + 10) * (pull > 1 ? -1 : 1);
      [offset, -offset].some((side) => label(node.name, node.left, node.top + side, font, colour("ink")));
    }
    for (const edge of edges.length <= MAX_EDGE_LABELS ? [...lit, ...edges] : lit.slice(0, MAX_EDGE_LABELS)) {
      label(edge.relation.short, ...this.along(edge, 0.45), "11px", colour("faint"));
    }
  }

  drawNode(node) {
    const { pen } = this, radius = this.radius(node);
    if (radius < 2) return pen.fillRect(node.left - radius, node.top - radius, 2 * radius, 2 * radius);
    pen.beginPath();
    pen.arc(node.left, node.top, radius, 0, 2 * Math.PI);
    pen.fill();
  }

  drawEdge(edge, width, arrow) {
    const { pen } = this, { head, tail, relation } = edge;
    pen.strokeStyle = relation.colour;
    pen.lineWidth = width;
    pen.beginPath();
    for (const point of this.points(edge)) pen.lineTo(...point);
    pen.stroke();
    const length = Math.hypot(tail.left - head.left, tail.top - head.top), size = 6 + width;
    if (!arrow || relation.symmetric || length < 4 * size) return;
    const t = 0.8; // short of the node, where labels and other arrows would hide it
    const [x, y] = this.along(edge, t), [backX, backY] = this.along(edge, t - size / length);
    const dx = (y - backY) * 0.42, dy = (backX - x) * 0.42;
    pen.fillStyle = relation.colour;
    pen.beginPath();
    pen.moveTo(x, y);
    pen.lineTo(backX + dx, backY + dy);
    pen.lineTo(backX - dx, backY - dy);
    pen.fill();
  }

  // Returns a function that writes a label unless it would cover an earlier one, and says whether it did.
  labeller(halo) {
    const { pen } = this, taken = [];
    Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: 3.5, strokeStyle: halo });
    const room = this.camera.scale < 0.3 ? 12 : this.camera.scale < 0.7 ? 4 : 1;
    return (name, x, y, font, fill) => {
      const text = name.length > MAX_LABEL_LENGTH ? `${name.slice(0, MAX_LABEL_LENGTH - 1)}…` : name;
      pen.font = `${font} system-ui, sans-serif`;
      const half = pen.measureText(text).width / 2 + room;
      if (taken.some((box) => Math.abs(box.y - y) < 13 + room && Math.abs(box.x - x) < box.half + half)) return false;
      taken.push({ x, y, half });
      pen.fillStyle = fill;
      pen.strokeText(text, x, y);
      pen.fillText(text, x, y);
      return true;
    };
  }
}
