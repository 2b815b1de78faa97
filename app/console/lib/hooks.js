import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "../vendor/preact.js";

export function useSignal(signal) {
  const [, redraw] = useState();
  useLayoutEffect(() => signal.listen(() => redraw({})), [signal]);
  return signal.value;
}

/** A ref that tells slow work whether its component is still on screen. */
export function useMounted() {
  const mounted = useRef(true);
  useLayoutEffect(() => () => (mounted.current = false), []);
  return mounted;
}

export function useObjectUrl(blob) {
  const url = useMemo(() => blob && URL.createObjectURL(blob), [blob]);
  useEffect(() => () => url && URL.revokeObjectURL(url), [url]);
  return url;
}
