// Drawing in CSS pixels, sharply on any screen.

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

export function cleared(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = [width * devicePixelRatio, height * devicePixelRatio];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  return { pen, width, height };
}

// A null among the points lifts the pen.
export function stroke(pen, points, name, width = 1.5, dashes = []) {
  pen.beginPath();
  points.forEach((point, index) => point && (points[index - 1] ? pen.lineTo(...point) : pen.moveTo(...point)));
  Object.assign(pen, { strokeStyle: colour(name), lineWidth: width });
  pen.setLineDash(dashes);
  pen.stroke();
}

export function dot(pen, [x, y], name, radius = 4) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fillStyle = colour(name);
  pen.fill();
}

export function band(pen, left, right, height, name) {
  Object.assign(pen, { fillStyle: colour(name), globalAlpha: 0.18 });
  pen.fillRect(left, 0, right - left, height);
  pen.globalAlpha = 1;
}

export function label(pen, text, x, y) {
  pen.fillStyle = colour("quiet");
  pen.fillText(text, x, y);
}
