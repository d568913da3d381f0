// The mouse, which works alike in both panes.

import { holds, lookAt, toImage, toScreen, zoomAbout } from "./camera.js";
import { element } from "./dom.js";
import { add, areConesApart, drop, removeCone } from "./editing.js";
import { goToWindow, placedWindows } from "./navigation.js";
import { coneNear } from "./pending.js";
import { openImage, state, tell, update, watch } from "./state.js";

// In the screen's pixels: a press that moves further is a drag; a mouse that moves further takes the keys from the
// marker; a cone is dragged from this near; a window that is narrower is gone to by a click.
const [DRAG_PX, STRAY_PX, GRIP_PX, SMALL_WINDOW_PX] = [4, 24, 9, 150];
const MOST_CORNERS = 5000;
let [press, mouse, mouseWhenMarked] = [null, null, null];

export function startPointer() {
  [element("view"), element("beside")].forEach((canvas, pane) => {
    const listen = (kind, react) => canvas.addEventListener(kind, (event) => {
      if (!openImage()) return;
      const box = canvas.getBoundingClientRect();
      mouse = [event.clientX - box.left, event.clientY - box.top];
      follow(pane);
      react(event);
    }, { passive: false });
    listen("pointerdown", down);
    listen("pointermove", move);
    listen("pointerup", up);
    listen("wheel", turnWheel);
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.onpointercancel = forgetPress;
    canvas.onpointerleave = () => {
      mouse = null;
      update({ pointer: null });
    };
  });
  watch(["marker"], () => { mouseWhenMarked = mouse; });
  watch(["code"], () => { press = null; });
  // The picture can move under a mouse that stays where it is.
  watch(["centre", "zoom"], () => mouse && update({ pointer: toImage(...mouse) }));
}

const apart = (first, second) => Math.hypot(first[0] - second[0], first[1] - second[1]);

function follow(pane) {
  mouseWhenMarked ??= mouse;
  update({ pane, pointer: toImage(...mouse), keysUseMarker: state.keysUseMarker && apart(mouse, mouseWhenMarked) < STRAY_PX });
}

function down(event) {
  if (event.button === 2 || event.ctrlKey) return removeCone(state.pointer);
  event.target.setPointerCapture(event.pointerId);
  // Zoomed out, a cone lies under every press, and a drag is meant to pan.
  const canGrip = event.button === 0 && !event.shiftKey && state.showMarks && state.side === null && areConesApart();
  const cone = canGrip ? coneNear(state.pointer, ([, , , , reach]) => Math.min(GRIP_PX / state.zoom, 0.75 * reach)) : null;
  press = { mouse, place: state.pointer, centre: state.centre, cone, isRegion: event.shiftKey, isLeft: event.button === 0 };
}

function move() {
  if (!press || !(press.isDrag || apart(mouse, press.mouse) > DRAG_PX)) return;
  if (press.isRegion) extendOutline(press.isDrag ? state.outline : [press.place]);
  else if (press.cone) update({ held: press.cone, keysUseMarker: false });
  else lookAt(press.centre.map((value, axis) => value - (mouse[axis] - press.mouse[axis]) / state.zoom));
  press.isDrag = true;
}

function extendOutline(outline) {
  if (outline.length && apart(mouse, toScreen(...outline.at(-1))) < 2) return;
  update({ outline: [...outline.filter((corner, at) => outline.length < MOST_CORNERS || at % 2), state.pointer] });
}

function up() {
  const { isRegion, isDrag, isLeft, cone } = press ?? {};
  press = null;
  if (isRegion) tell(state.outline.length > 2 ? "D clears the region, U marks it ungradable, K gradable" : "");
  else if (isDrag && cone) drop(state.pointer);
  else if (isLeft && !isDrag) click(state.pointer);
}

function click(place) {
  const small = placedWindows().find(({ bounds }) => holds(bounds, place) && (bounds[2] - bounds[0]) * state.zoom < SMALL_WINDOW_PX);
  if (state.outline.length) tell("A region is drawn. Use it with D, U or K, or drop it with Esc");
  else if (state.held) drop(place);
  else if (small && !areConesApart()) goToWindow(small.name);
  else add(place);
}

function forgetPress() {
  if (press?.cone) update({ held: null });
  press = null;
}

function turnWheel(event) {
  event.preventDefault();
  zoomAbout(state.pointer, Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)));
}
