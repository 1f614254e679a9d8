/** @typedef {unknown} JitLog */
export {};
