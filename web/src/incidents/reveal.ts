/** Scrolls an element until its current item can be seen. scrollIntoView would also scroll the page, away from what is being read. */
export function reveal(scroller: HTMLElement | null): void {
  const item = scroller?.querySelector('[aria-current="true"]')?.getBoundingClientRect();
  if (!scroller || !item) return;
  const view = scroller.getBoundingClientRect();
  if (item.top < view.top || item.bottom > view.bottom) scroller.scrollTop += item.top - view.top - (view.height - item.height) / 2;
}
