// The address holds the view, so that Back undoes a step and a link shows what its sender saw.

/**
 * New values by their names. An empty one is removed.
 * @typedef {Record<string, string | string[]>} Changes
 */

/** Browsers limit how often the address may change. In milliseconds. */
const SAVING_DELAY = 100;

export class Address {
  /** @param {() => void} show Is called when the view has changed. */
  constructor(show) {
    this.show = show;
    this.values = new URLSearchParams(location.hash.slice(1));
    this.timer = 0;
    /** Whether the view was opened or gone back to, and not changed since. */
    this.isRestored = true;
    this.save("replaceState");
    addEventListener("popstate", ({ state }) => {
      const search = this.get("search");
      this.values = new URLSearchParams(location.hash.slice(1));
      // A search is no step, so Back leaves it alone. An address that was typed has no state.
      this.apply(state ? { search } : {});
      this.isRestored = true;
      this.save("replaceState");
      this.show();
    });
  }

  /** @param {string} name */
  get(name) {
    return this.values.get(name) ?? "";
  }

  /**
   * Takes a step that Back undoes.
   * @param {Changes} changes
   */
  go(changes) {
    const before = String(this.values);
    this.save("replaceState");
    this.apply(changes);
    if (String(this.values) !== before) this.save("pushState");
    this.show();
  }

  /** @param {Changes} changes */
  amend(changes) {
    this.apply(changes);
    this.save("replaceState");
    this.show();
  }

  /**
   * For what is already shown.
   * @param {Changes} changes
   */
  note(changes) {
    this.apply(changes);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.save("replaceState"), SAVING_DELAY);
  }

  /** @param {Changes} changes */
  apply(changes) {
    this.isRestored = false;
    for (const name in changes) {
      this.values.delete(name);
      for (const value of [changes[name]].flat()) if (value) this.values.append(name, value);
    }
    this.values.sort();
  }

  /** @param {"pushState" | "replaceState"} method */
  save(method) {
    clearTimeout(this.timer);
    const [text, file] = [String(this.values), location.href.split("#")[0]];
    try {
      history[method]({}, "", text ? `${file}#${text}` : file);
    } catch (error) {
      // A sandboxed frame, as in a notebook, has no address of its own.
      if (!(error instanceof DOMException)) throw error;
    }
  }
}
