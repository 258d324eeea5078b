// A canvas that is painted and erased with a round brush, for masks and sketches alike.

export class Painting {
  // `onChange` is called when there are more or fewer strokes.
  constructor(canvas, onChange) {
    Object.assign(this, { canvas, onChange, context: canvas.getContext("2d"), strokes: [], undone: [] });
  }

  // `base` is a picture to start from. With `paper`, erasing paints that colour; without, it clears.
  start({ width, height, ink, base = null, paper = null }) {
    Object.assign(this.canvas, { width, height });
    Object.assign(this, { ink, base, paper, strokes: [], undone: [] });
    this.repaint();
  }

  begin(point, width, erases) {
    this.strokes.push({ points: [point], width, erases });
    this.extend(point);
  }

  extend(point) {
    const stroke = this.strokes.at(-1);
    stroke.points.push(point);
    this.trace({ ...stroke, points: stroke.points.slice(-2) });
  }

  end() {
    this.undone = [];
    this.onChange();
  }

  cancel() {
    this.strokes.pop();
    this.repaint();
  }

  undo() {
    this.undone.push(...this.strokes.splice(-1));
    this.repaint();
  }

  redo() {
    this.strokes.push(...this.undone.splice(-1));
    this.repaint();
  }

  repaint() {
    const { context, canvas } = this;
    context.globalCompositeOperation = "copy";
    context.fillStyle = this.paper ?? "transparent";
    context.fillRect(0, 0, canvas.width, canvas.height);
    if (this.base) context.drawImage(this.base, 0, 0);
    for (const stroke of this.strokes) this.trace(stroke);
    this.onChange();
  }

  trace({ points, width, erases }) {
    const { context } = this;
    context.globalCompositeOperation = erases && !this.paper ? "destination-out" : "source-over";
    context.strokeStyle = (erases && this.paper) || this.ink;
    context.lineWidth = width;
    context.lineCap = context.lineJoin = "round";
    context.beginPath();
    context.moveTo(points[0].x - 0.01, points[0].y); // browsers skip a line of no length, such as a click
    for (const { x, y } of points) context.lineTo(x, y);
    context.stroke();
  }

  png() {
    return new Promise((resolve) => this.canvas.toBlob(resolve, "image/png"));
  }
}
