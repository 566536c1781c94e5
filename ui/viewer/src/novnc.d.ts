// The part of noVNC's API that the viewer uses. The package has no types.
declare module "@novnc/novnc" {
  export default class RFB extends EventTarget {
    constructor(target: HTMLElement, socket: WebSocket);
    viewOnly: boolean;
    scaleViewport: boolean;
    showDotCursor: boolean;
    background: string;
    focus(options?: FocusOptions): void;
    disconnect(): void;
  }
}
