/** A drag from a box's dot to a block fills in the form for a wire, so that only the input's name is left to confirm. */
export function wireByDragging(canvas: HTMLElement): void {
  const control = (name: string) => canvas.querySelector<HTMLInputElement>(`[name=${name}]`);
  for (const row of canvas.querySelectorAll<HTMLElement>(".row")) {
    row.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !(event.target instanceof HTMLInputElement)) return;
      event.preventDefault();
      row.querySelector("button")?.click();
    });
  }
  const svg = canvas.querySelector("svg");
  const [from, to, input] = [control("from"), control("to"), control("input")];
  if (!svg || !from || !to || !input) return;
  svg.classList.add("wiring");

  const pointOf = (event: PointerEvent) => {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM()?.inverse());
    return `${x} ${y}`;
  };
  svg.addEventListener("pointerdown", (start) => {
    const source = start.target instanceof SVGElement && start.target.dataset.source;
    if (!source) return;
    start.preventDefault();
    const loose = svg.appendChild(document.createElementNS(svg.namespaceURI, "path"));
    loose.setAttribute("class", "wire loose");
    const dragging = new AbortController();
    const stop = () => {
      dragging.abort();
      loose.remove();
    };
    const drop = (end: PointerEvent) => {
      stop();
      const block = document.elementFromPoint(end.clientX, end.clientY)?.closest<SVGElement>("[data-block]")?.dataset.block;
      if (!block || block === source) return;
      [from.value, to.value, input.value] = [source, block, source.slice(source.lastIndexOf(".") + 1)];
      input.focus();
      input.select();
    };
    addEventListener("pointermove", (move) => loose.setAttribute("d", `M${pointOf(start)}L${pointOf(move)}`), dragging);
    addEventListener("pointerup", drop, dragging);
    addEventListener("pointercancel", stop, dragging);
  });
}
