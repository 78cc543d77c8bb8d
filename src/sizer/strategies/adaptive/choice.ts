import type { Bounds } from '../../strategy.ts';
import type { Knot } from './curve.ts';
import type { Model } from './model.ts';

/** Larger batches wait longer and hold more, so a size e times larger must earn this much more throughput. */
const SIZE_PRICE = 0.0165;
/** No trial is free: it costs at least this share of its time. */
const LEAST_LOSS = 0.00287;
/** The chance that a cliff lies within an e-fold step beyond the largest size measured, times what it costs. */
const CLIFF_RISK = 0.0853;
/** A loss of this much from one knot to the next is too steep for any smooth curve. */
const CLIFF_DROP = 0.2;
const CLIFF_PATIENCE = 1.18;
const RETEST_BUDGET = 0.004;
const CLIFF_GAP = 1.04;

/** Log throughput, less the price of size. */
export const merit = ({ logSize, logMs }: Knot): number => (1 - SIZE_PRICE) * logSize - logMs;

export function chooseBest(knots: readonly Knot[]): Knot {
  return knots.reduce((best, knot) => (merit(knot) > merit(best) ? knot : best));
}

/** What a batch of this size is expected to lose, counted in batches of the best size. */
function costOf(knot: Knot, best: Knot, model: Model): number {
  const unexplored = Math.max(0, knot.logSize - Math.log(Math.max(model.largestMeasured, best.size)));
  const loss = 1 - Math.exp(merit(knot) - merit(best)) + LEAST_LOSS + CLIFF_RISK * unexplored;
  return loss * Math.exp(knot.logMs - best.logMs);
}

/**
 * The size whose timing would teach most for what it costs, if any repays its cost within `horizon` batches.
 * A timing is worth as much as it narrows the gap in knowledge between the best size and its strongest rivals.
 */
export function chooseTrial(model: Model, knots: readonly Knot[], best: Knot, horizon: number): Knot | undefined {
  const { curve, noise } = model;
  const withBest = knots.map((knot) => curve.covariance(knot, best));
  const variances = knots.map((knot) => curve.covariance(knot, knot));
  const bestVariance = curve.covariance(best, best);

  const rivals = knots.map((knot, i) => {
    const spread = Math.sqrt(Math.max(1e-12, variances[i]! + bestVariance - 2 * withBest[i]!));
    const density = Math.exp(-(((merit(best) - merit(knot)) / spread) ** 2) / 2) / Math.sqrt(2 * Math.PI);
    return { knot, threat: density * spread, gainPerVariance: density / (2 * spread) };
  });
  const strongest = [
    rivals.filter(({ knot }) => knot.size < best.size),
    rivals.filter(({ knot }) => knot.size > best.size),
  ]
    .filter((side) => side.length)
    .map((side) => side.reduce((a, b) => (b.threat > a.threat ? b : a)));

  let trial: Knot | undefined;
  let bestReturn = 1;
  for (const [i, knot] of knots.entries()) {
    if (knot === best) continue;
    let gain = 0;
    for (const rival of strongest) {
      const narrowing = (curve.covariance(knot, rival.knot) - withBest[i]!) ** 2 / (variances[i]! + noise.variance);
      gain += rival.gainPerVariance * narrowing;
    }
    const payback = (gain * horizon) / costOf(knot, best, model);
    if (payback > bestReturn) [trial, bestReturn] = [knot, payback];
  }
  return trial;
}

/** The size halfway to a cliff just above the best size, if getting closer to it repays the risk of falling off. */
export function approachCliff(model: Model, best: Knot, bounds: Bounds, horizon: number): Knot | undefined {
  const { curve } = model;
  const below = curve.nearest(best.size / 2);
  const above = curve.knots[best.index + 1];
  if (below === best || !above || above.size > bounds.max || merit(best) - merit(above) < CLIFF_DROP) return undefined;
  const slope = (merit(best) - merit(below)) / (best.logSize - below.logSize);
  const gain = (slope * (above.logSize - best.logSize)) / 2;
  const size = bounds.fit(Math.sqrt(best.size * above.size));
  if (
    model.elapsedMs - above.seenAtMs > (costOf(above, best, model) * Math.exp(best.logMs)) / RETEST_BUDGET &&
    above.readings
  )
    return above;
  const repays = above.size > best.size * CLIFF_GAP && gain * horizon > CLIFF_PATIENCE * costOf(above, best, model);
  return repays && size > best.size && size < above.size ? curve.knotAt(size) : undefined;
}
