// What the checked scripts use from those that tsconfig.json excludes.

/** A page's template decides which kind of element has an id. */
declare function byId(id: string): any;
declare function element<Name extends keyof HTMLElementTagNameMap>(
  name: Name,
  properties: Partial<HTMLElementTagNameMap[Name]>,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Name];
declare function saveAs(blob: Blob, name: string): void;
declare const SLICE_MILLISECONDS: number;

declare class View {
  constructor(stage: HTMLElement, picture: object, rank: number);
  k: number;
  canvas: HTMLCanvasElement;
  stepToward(k: number): void;
  draw(): number;
}
