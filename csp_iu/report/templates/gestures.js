// Taps, drags and pinches on a canvas, by a mouse or by fingers. Points are [x, y] in the window.

const DRAG_DISTANCE = 4;

const pointIn = (event) => [event.clientX, event.clientY];
const distance = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);

// The factor by which a wheel zooms. A touchpad's pinch comes as small turns with Ctrl.
const wheelZoom = (event) => ZOOM_STEP ** clamp(-event.deltaY / (event.ctrlKey ? 40 : 150), -1, 1);

function listenToGestures(canvas, { hover, tap, drag, pinch }) {
  const pressed = new Map(); // where each pointer last was
  let isTap = false;
  const middle = () => [0, 1].map(
    (axis) => [...pressed.values()].reduce((sum, point) => sum + point[axis], 0) / pressed.size);

  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    pressed.set(event.pointerId, pointIn(event));
    isTap = pressed.size === 1;
    if (event.pointerType === "mouse") canvas.setPointerCapture(event.pointerId); // Fingers are captured anyway.
  };
  canvas.onpointermove = (event) => {
    hover(pointIn(event));
    const last = pressed.get(event.pointerId);
    if (!last || (isTap && distance(last, pointIn(event)) <= DRAG_DISTANCE)) return;
    isTap = false;
    const spread = () => (pressed.size > 1 ? distance(...pressed.values()) : 0);
    const [from, spreadBefore] = [middle(), spread()];
    pressed.set(event.pointerId, pointIn(event));
    if (spreadBefore && spread()) pinch(spread() / spreadBefore, from);
    drag(from, middle());
  };
  canvas.onpointerup = (event) => {
    const last = pressed.get(event.pointerId);
    pressed.delete(event.pointerId);
    if (last && isTap) tap(last);
  };
  canvas.onpointercancel = (event) => pressed.delete(event.pointerId);
  canvas.onpointerleave = () => hover(null);
  // One finger may scroll the page, but two must not, or the browser would take the pinch away.
  canvas.addEventListener("touchmove", (event) => {
    if (event.touches.length > 1 && event.cancelable) event.preventDefault();
  }, { passive: false });
}

function onEnter(field, action) {
  field.onkeydown = (event) => {
    if (event.key === "Enter") action(field.value.trim());
  };
}
