// A function of the example workflow.

/** @param {{peak: number, ratio: number}} params */
export function handler({ peak, ratio }) {
  return { text: `a spike of ${peak}, ${ratio.toFixed(1)} times the mean` };
}
