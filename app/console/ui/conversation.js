// What a thread and a discussion share: scrolling, the entry that a reply answers, and what was seen.
import { html, useEffect, useLayoutEffect, useMemo, useRef, useState } from "../vendor/preact.js";
import { useDraftNames } from "../lib/drafts.js";
import { gist } from "../lib/format.js";
import { recall, remember } from "../lib/places.js";
import { Icon, Loaded, More } from "./parts.js";
import { Waiting } from "./waiting.js";

const NEAR_END_PIXELS = 40;
const GLANCE_MILLISECONDS = 500; // what arrives just before a click has not been read

const entryOf = (box, id) => box.querySelector(`article[data-id="${CSS.escape(id)}"]`);

/** Opens at the wanted entry or the end, and keeps to the end while the reader is there. */
function useScrolling(box, thread, wanted) {
  const name = `scroll ${thread} ${wanted}`;
  const place = useMemo(() => ({ atEnd: !wanted, seeking: wanted, ...recall(name) }), [name]);

  function settle() {
    const element = box.current;
    const sought = place.seeking && entryOf(element, place.seeking);
    if (sought) {
      sought.scrollIntoView();
      place.seeking = null;
    } else if (place.anchor?.isConnected && place.anchor.offsetTop !== place.anchorTop) {
      element.scrollTop = place.anchor.offsetTop - place.anchorInView;
      place.anchor = null;
    } else if (place.atEnd) {
      element.scrollTop = element.scrollHeight;
    }
  }

  useLayoutEffect(() => {
    const element = box.current;
    element.scrollTop = place.top ?? 0;
    remember(name, place);
    element.onscroll = () => {
      const near =
        element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_END_PIXELS;
      // Only scrolling up leaves the end. A growing text or a growing reply box does not.
      place.atEnd = near || (place.atEnd && element.scrollTop >= (place.top ?? 0));
      place.top = element.scrollTop;
    };
    const observer = new ResizeObserver(settle);
    for (const each of [element, element.firstElementChild]) observer.observe(each);
    return () => observer.disconnect();
  }, [place]);

  return {
    toEnd() {
      place.atEnd = true;
      settle();
    },
    /** Keep an entry where it is while others are put above it. */
    hold(id) {
      const anchor = entryOf(box.current, id);
      const anchorInView = anchor.offsetTop - box.current.scrollTop;
      Object.assign(place, { anchor, anchorTop: anchor.offsetTop, anchorInView, atEnd: false });
    },
  };
}

/** The ids of the entries that have been on screen. */
function useSeen(box) {
  const [seen, setSeen] = useState(new Set());
  useEffect(() => {
    const element = box.current;
    const sight = new IntersectionObserver(
      (entries) => {
        const ids = entries
          .filter((each) => each.isIntersecting)
          .map(({ target }) => target.dataset.id);
        setTimeout(() => setSeen((before) => new Set([...before, ...ids])), GLANCE_MILLISECONDS);
      },
      { root: element, rootMargin: "-24px 0px" },
    );
    const watch = () => element.querySelectorAll("article").forEach((each) => sight.observe(each));
    const growth = new MutationObserver(watch);
    growth.observe(element, { childList: true, subtree: true });
    watch();
    return () => [sight, growth].forEach((observer) => observer.disconnect());
  }, []);
  return seen;
}

/** The top line of a reply's form. */
export function Answering({ author, text }) {
  return html`<p class="line answering">
    <${Icon} name="Reply" /><strong class="whole">${author.handle}</strong><bdi class="clip muted">${gist(text)}</bdi>
  </p>`;
}

/**
 * `pages` lists the entries from the newest back, after `first` if that is given. `Fetched` loads
 * one by `id` for its child. `Entry` draws one as an `article` with a `data-id`, and `Reply`, if
 * replies are taken, is the form that answers one. Each entry has a draft of its own.
 */
export function Conversation({
  thread,
  pages,
  first,
  wanted,
  Fetched,
  Entry,
  Reply,
  closed,
  ...rest
}) {
  const [box, dock] = [useRef(), useRef()];
  const scrolling = useScrolling(box, thread, wanted);
  const seen = useSeen(box);
  const drafts = useDraftNames(`reply.${thread}.`);
  const [picked, setPicked] = useState({});
  const entries = pages.items.toReversed();
  const find = (id) => (id === first?.id ? first : entries.find((entry) => entry.id === id));
  const target =
    (picked.wanted === wanted && picked.id) || wanted || drafts[0] || (first ?? entries.at(-1))?.id;

  useLayoutEffect(() => {
    if (picked.focus) dock.current.querySelector("textarea")?.focus();
  }, [picked]);

  function draw(entry) {
    const drafted = drafts.includes(entry.id);
    const reply = html`<button
      class="bare"
      aria-label="Answer this${drafted ? ", in its draft" : ""}"
      title="Answer this"
      aria-pressed=${entry.id === target}
      onClick=${() => setPicked({ id: entry.id, wanted, focus: true })}
    >
      <${Icon} name="Reply" />${drafted && "Draft"}
    </button>`;
    return html`<${Entry} key=${entry.id} entry=${entry} wanted=${entry.id === wanted} reply=${!closed && reply} ...${rest} />`;
  }
  /** Once the reader has turned to the form, a new entry must not change whom it is for. */
  function keepTarget(event) {
    if (event.target.closest(".composer")) setPicked({ id: target, wanted });
  }
  function onSent() {
    setPicked({});
    scrolling.toEnd();
  }
  function showEarlier() {
    if (entries.length) scrolling.hold(entries[0].id);
    pages.more();
  }
  const form = (entry) =>
    html`<${Reply} entry=${entry} name="reply.${thread}.${entry.id}" onSent=${onSent} ...${rest} />`;

  return html`<div class="body conversation" ref=${box}>
      <div>
        <${Loaded} from=${pages}>
          ${() => html`
            ${first && draw(first)}
            ${wanted && !find(wanted) && html`<${Fetched} id=${wanted}>${draw}<//>`}
            <${More} of=${{ ...pages, more: showEarlier }} label="Show earlier messages" />
            ${entries.map(draw)}
          `}
        <//>
      </div>
    </div>
    <div class="dock" ref=${dock} onInput=${keepTarget} onfocusin=${keepTarget}>
      <${Waiting} thread=${thread} seen=${seen} />
      ${closed || (pages.data && target && (find(target) ? form(find(target)) : html`<${Fetched} id=${target}>${form}<//>`))}
    </div>`;
}
