// A list is the `rows` read so far, its last `page`, and the first of those rows as `items` to show.
// A `source` has `page(cursor, limit)` and `id(row)`.
const LARGEST_PAGE = 200;
const SPARE_ROWS = 10; // so that a few new rows cost no second request
const MOST_EMPTY_PAGES = 12; // a sparse list answers with empty pages for a while
const MOST_GROWTH = 500; // beyond what was asked for, in a list that is left open

const START = { rows: [], page: { hasMore: true } };

/** Read on until there are `count` rows. */
async function readUpTo(source, { rows, page }, count) {
  for (let empty = 0; page.hasMore && rows.length < count && empty < MOST_EMPTY_PAGES;) {
    page = await source.page(page.cursor, Math.min(count - rows.length, LARGEST_PAGE));
    rows = [...rows, ...page.items];
    if (!page.items.length) empty++;
  }
  return { rows, page };
}

function showing({ rows, page }, count, asked) {
  const hasMore = page.hasMore || rows.length > count;
  return { ...page, rows, page, asked, items: rows.slice(0, count), hasMore };
}

/** The list as it is now, from its start to the last row that `list` showed. */
export async function reread(source, list, limit) {
  if (!list) return showing(await readUpTo(source, START, limit), limit, limit);
  const shown = new Set(list.items.map(source.id));
  const wasShown = (row) => shown.has(source.id(row));
  const most = list.asked + MOST_GROWTH;
  let read = await readUpTo(source, START, Math.max(shown.size, list.asked) + SPARE_ROWS);
  for (;;) {
    const end = read.rows.findLastIndex(wasShown) + 1;
    const found = read.rows.filter(wasShown).length;
    // Those still missing have left the list if most were found, and other rows follow them.
    const passed = 2 * found > shown.size && read.rows.length - end >= SPARE_ROWS;
    const before = read.rows.length;
    if (found < shown.size && !passed)
      read = await readUpTo(source, read, Math.min(before + LARGEST_PAGE, most));
    if (read.rows.length === before) {
      return showing(read, Math.min(Math.max(end, list.asked), most), list.asked);
    }
  }
}

/** The list with `limit` more rows. */
export async function readFurther(source, list, limit) {
  const count = list.items.length + limit;
  return showing(await readUpTo(source, list, count), count, count);
}
