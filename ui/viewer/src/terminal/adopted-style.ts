/**
 * Stands in for the <style> elements of xterm.js (see build.js). A constructed
 * style sheet is not inline, so the page's policy needs no exception for it.
 */
class AdoptedStyle extends HTMLElement {
  private readonly rules = new CSSStyleSheet();

  override set textContent(css: string) {
    this.rules.replaceSync(css);
  }

  connectedCallback(): void {
    document.adoptedStyleSheets = [...document.adoptedStyleSheets, this.rules];
  }

  disconnectedCallback(): void {
    document.adoptedStyleSheets = document.adoptedStyleSheets.filter((sheet) => sheet !== this.rules);
  }
}

customElements.define("adopted-style", AdoptedStyle);
