import { html, useLayoutEffect, useRef } from "../vendor/preact.js";
import { recall, remember } from "../lib/places.js";

/** The scrolling part of a pane. `place` names what it shows, so that Back finds its position. */
export function Body({ place, class: kind = "", children }) {
  const box = useRef();
  useLayoutEffect(() => {
    const [element, name] = [box.current, `scroll ${place}`];
    let [top, hidden] = [recall(name) ?? 0, false];
    element.scrollTop = top;
    remember(name, top);
    // A phone hides a list while one of its rows is open, and a hidden element forgets.
    const observer = new ResizeObserver(() => {
      if (hidden) element.scrollTop = top;
      hidden = !element.offsetParent;
    });
    observer.observe(element);
    element.onscroll = () =>
      element.offsetParent && !hidden && remember(name, (top = element.scrollTop));
    return () => observer.disconnect();
  }, [place]);
  return html`<div ref=${box} class="body ${kind}">${children}</div>`;
}
