import type { Bounds, Mode } from '../../strategy.ts';
import type { Curve, Knot } from './curve.ts';
import type { Model } from './model.ts';

/** Larger batches wait longer and hold more, so a size e times larger must earn this much more throughput. */
const SIZE_PRICE = 0.013;
/** A rival takes over once it leads by this many standard deviations, in a search and after it. */
const LEAD = 0.15;
const SETTLED_LEAD = 0.35;
/** After a search, a move must also gain this much. */
const LEAST_GAIN = 0.003;
/** What a trial teaches is expected to pay off for this many batches, plus this many for each one so far. */
const FIRST_HORIZON = 30;
const HORIZON_GROWTH = 1.7;
const LONGEST_HORIZON = 1200;
/** A trial is at most this many times the best size, so that no batch is far longer than its neighbours. */
const LARGEST_TRIAL = 3.5;
/** No trial is free: it costs at least this share of its time. */
const LEAST_LOSS = 0.003;
/** Trials are spaced out, so each also puts off the others. That matters more, the longer the horizon. */
const TURN_COST = 0.0001;
/** The chance of a cliff in each e-fold beyond the largest size timed, times what it costs. */
const CLIFF_RISK = 0.1;
/** A loss of this much from one knot to the next is too steep for a smooth curve. */
const CLIFF_DROP = 0.12;
/** A cliff is approached until it is within this factor, while each step should pay this many times over. */
const CLIFF_GAP = 1.04;
const CLIFF_PAYBACK = 1.2;
/** The share of time spent on seeing whether a cliff is still there. */
const RETEST_BUDGET = 0.005;
/** That goes for a cliff within this factor of the best size, which past the next knot must lose this much. */
const RETEST_REACH = 2;
const FAR_CLIFF_DROP = 0.3;

/** Log throughput, less the price of size. */
export const merit = ({ logSize, logMs }: Knot): number => (1 - SIZE_PRICE) * logSize - logMs;

export function chooseBest(curve: Curve, knots: readonly Knot[], incumbent: Knot, mode: Mode): Knot {
  const leader = knots.reduce((best, knot) => (merit(knot) > merit(best) ? knot : best));
  if (leader === incumbent || !knots.includes(incumbent)) return leader;
  const spread = curve.spread(leader, incumbent);
  const needed = mode === 'searching' ? LEAD * spread : SETTLED_LEAD * spread + LEAST_GAIN;
  return merit(leader) - merit(incumbent) > needed ? leader : incumbent;
}

/** A size that is worth a batch for what it would teach, if there is one. */
export function chooseTrial(model: Model, knots: readonly Knot[], best: Knot, bounds: Bounds): Knot | undefined {
  const batchesSoFar = model.elapsedMs / Math.exp(best.logMs);
  const horizon = Math.min(LONGEST_HORIZON, FIRST_HORIZON + HORIZON_GROWTH * batchesSoFar);
  return (
    retestCliff(model, best, bounds) ??
    approachCliff(model, best, bounds, horizon) ??
    mostInformative(model, knots, best, horizon)
  );
}

/** What a batch of this size is expected to lose, counted in batches of the best size. */
function costOf(knot: Knot, best: Knot, model: Model): number {
  const unexplored = Math.max(0, knot.logSize - Math.log(Math.max(model.largestTimed, best.size)));
  const loss = Math.max(0, 1 - Math.exp(merit(knot) - merit(best))) + LEAST_LOSS + CLIFF_RISK * unexplored;
  return loss * Math.exp(knot.logMs - best.logMs);
}

/** The size that teaches most for its cost about whether a rival beats the best, if that repays within `horizon`. */
function mostInformative(model: Model, knots: readonly Knot[], best: Knot, horizon: number): Knot | undefined {
  const { curve, noise } = model;
  const others = knots
    .filter((knot) => knot !== best && knot.size <= best.size * LARGEST_TRIAL)
    .map((knot) => {
      const withBest = curve.covariance(knot, best);
      const spread = Math.sqrt(Math.max(1e-12, curve.variance(knot) + curve.variance(best) - 2 * withBest));
      const density = Math.exp(-(((merit(best) - merit(knot)) / spread) ** 2) / 2) / Math.sqrt(2 * Math.PI);
      // The throughput that is expected to be lost to this size falls at `worth` for each unit of variance removed.
      return { knot, withBest, threat: density * spread, worth: density / (2 * spread) };
    });
  const rivals = [
    others.filter(({ knot }) => knot.size < best.size),
    others.filter(({ knot }) => knot.size > best.size),
  ]
    .filter((side) => side.length)
    .map((side) => side.reduce((strongest, other) => (other.threat > strongest.threat ? other : strongest)));

  let trial: Knot | undefined;
  let bestPayback = 1;
  for (const { knot, withBest } of others) {
    let gain = 0;
    for (const rival of rivals) {
      const removed = (curve.covariance(knot, rival.knot) - withBest) ** 2 / (curve.variance(knot) + noise.variance);
      gain += rival.worth * removed;
    }
    const payback = (gain * horizon) / (costOf(knot, best, model) + TURN_COST * horizon);
    if (payback > bestPayback) [trial, bestPayback] = [knot, payback];
  }
  return trial;
}

/** A cliff near the best size that is due to be tried again, since it may have gone. */
function retestCliff(model: Model, best: Knot, bounds: Bounds): Knot | undefined {
  const { knots } = model.curve;
  const top = Math.min(bounds.max, RETEST_REACH * best.size);
  const dropsAt = (knot: Knot): boolean =>
    merit(best) - merit(knot) >= (knot.index === best.index + 1 ? CLIFF_DROP : FAR_CLIFF_DROP);
  const cliff = knots.find((knot) => knot.size > best.size && knot.size <= top && dropsAt(knot));
  if (!cliff) return undefined;
  const budgetMs = (model.elapsedMs - cliff.timedAtMs) * RETEST_BUDGET;
  return budgetMs > costOf(cliff, best, model) * Math.exp(best.logMs) ? cliff : undefined;
}

/** The size halfway to a cliff just above the best size, if getting closer repays the risk of falling off. */
function approachCliff(model: Model, best: Knot, bounds: Bounds, horizon: number): Knot | undefined {
  const { curve } = model;
  const cliff = curve.knots[best.index + 1];
  if (!cliff || cliff.size > bounds.max || merit(best) - merit(cliff) < CLIFF_DROP) return undefined;
  const below = curve.nearest(best.size / 2);
  const slope = (merit(best) - merit(below)) / (best.logSize - below.logSize);
  const gain = (slope * (cliff.logSize - best.logSize)) / 2;
  const size = bounds.fit(Math.sqrt(best.size * cliff.size));
  const hasRoom = cliff.size > best.size * CLIFF_GAP && size > best.size && size < cliff.size;
  return hasRoom && gain * horizon > CLIFF_PAYBACK * costOf(cliff, best, model) ? curve.knotAt(size) : undefined;
}
