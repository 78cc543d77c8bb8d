import type { Bounds } from '../../strategy.ts';
import type { Curve, Knot } from './curve.ts';
import type { Model } from './model.ts';

/** Neighbouring candidates differ by this factor. Near a smooth peak, being half of it away costs under 1%. */
const SPACING = 1.34;
/** Candidates run from this many times smaller than the best size to this many times larger. */
const SPAN_BELOW = 10;
const SPAN_ABOVE = 8;
/**
 * Overshooting a peak wastes a long batch. So a new size may take only so many times as long as the largest one timed:
 * the most where the time is all fixed cost, the least where none of it is, with standard deviations to spare.
 */
const MOST_GROWTH = 4;
const LEAST_GROWTH = 1.3;
const CAUTION = 1.8;
/** The longest batch aims at this share of the target, and stays put while it is within this share of that aim. */
const TARGET_MARGIN = 0.97;
const TARGET_TOLERANCE = 0.03;
/** Where the smallest batch takes this share of the target, shrinking cannot meet it at any sensible cost. */
const HOPELESS_SHARE = 0.9;

export interface Candidates {
  /** In order of size, and never empty. */
  readonly knots: readonly Knot[];
  /** The largest size that is expected to meet the target duration, if it is within reach. */
  readonly longest: Knot | undefined;
}

/** The sizes near `centre` that are allowed, safe to try, and expected to meet the target duration. */
export function candidates(model: Model, centre: Knot, bounds: Bounds, targetMs: number): Candidates {
  const { curve, largestTimed } = model;
  const { avoided = 0 } = model.surprises;
  const wall = avoided > largestTimed ? avoided : Infinity;
  const low = bounds.fit(centre.size / SPAN_BELOW);
  const high = centre.size * SPAN_ABOVE;
  fillGaps(curve, centre, low, high, bounds);

  const longest = lastWithin(curve, longestLogMs(model, bounds, targetMs), Math.min(high, bounds.max), bounds);
  const top = Math.min(longest?.size ?? bounds.max, Math.max(centre.size, Math.min(high, largestTimed * SPAN_ABOVE)));
  const frontier = curve.nearest(largestTimed);
  const growth = LEAST_GROWTH + (MOST_GROWTH - LEAST_GROWTH) * fixedShare(curve, frontier);
  const safe = (knot: Knot): boolean =>
    knot.index <= frontier.index + 1 ||
    knot.logMs - frontier.logMs + CAUTION * curve.shapeSpread(knot, frontier) <= Math.log(growth);
  const knots = curve.knots.filter(
    (knot) =>
      knot.size >= Math.min(low, top) &&
      knot.size <= top &&
      knot.size % bounds.unit === 0 &&
      (knot.size <= bounds.min || (knot.size < wall && (knot === centre || safe(knot)))),
  );
  return { knots: knots.length ? knots : [longest ?? centre], longest };
}

/** The share of a batch's duration that does not grow with its size. */
function fixedShare(curve: Curve, { size, logMs }: Knot): number {
  const slope = (logMs - curve.logMsAt(size / SPACING)) / Math.log(SPACING);
  return Math.max(0, Math.min(1, 1 - slope));
}

function longestLogMs({ curve, excursion }: Model, bounds: Bounds, targetMs: number): number {
  const smallest = curve.knotAt(bounds.min);
  // Giving up on the target takes timings of the smallest size itself. Twice its duration gives half the throughput.
  const hopeless = smallest.timings > 1 && smallest.logMs - excursion > Math.log(HOPELESS_SHARE * targetMs);
  return hopeless ? smallest.logMs + Math.LN2 : Math.log(TARGET_MARGIN * targetMs) + excursion;
}

/** Adds knots outwards from `centre`. Those above the maximum tell what the maximum costs. */
function fillGaps(curve: Curve, centre: Knot, low: number, high: number, bounds: Bounds): void {
  const { knots } = curve;
  const { unit } = bounds;
  const widest = SPACING ** 1.5;
  if (bounds.max <= high) curve.knotAt(bounds.max);
  for (let knot = centre; knot.size * SPACING < high; knot = knots[knot.index + 1]!) {
    const above = knots[knot.index + 1]?.size ?? Infinity;
    if (above > knot.size * widest) curve.knotAt(Math.ceil((knot.size * SPACING) / unit) * unit);
  }
  for (let knot = centre; knot.size > low; knot = knots[knot.index - 1]!) {
    const below = knots[knot.index - 1]!.size;
    if (knot.size > below * widest) curve.knotAt(bounds.fit(Math.min(knot.size / SPACING, knot.size - unit)));
  }
}

/** The knot at which the curve crosses a duration, unless that is above `high`. */
function lastWithin(curve: Curve, logMs: number, high: number, bounds: Bounds): Knot | undefined {
  const below = curve.knots.findLast((knot) => knot.logMs <= logMs + TARGET_TOLERANCE);
  if (!below) return curve.knotAt(bounds.min);
  const above = curve.knots[below.index + 1];
  if (!above) return undefined;
  const along = below.logMs > logMs - TARGET_TOLERANCE ? 0 : (logMs - below.logMs) / (above.logMs - below.logMs);
  const size = below.size * (above.size / below.size) ** along;
  return size > high ? undefined : curve.knotAt(bounds.fit(Math.floor(size / bounds.unit) * bounds.unit));
}
