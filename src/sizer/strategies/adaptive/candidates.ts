import type { Bounds } from '../../strategy.ts';
import type { Curve, Knot } from './curve.ts';
import type { Model } from './model.ts';

/** Neighbouring candidates differ by this factor. Near a smooth peak, half of it costs under 1%. */
const SPACING = 1.34;
/** Candidates run from this many times smaller than the best size to this many times larger. */
const SPAN_BELOW = 10;
const SPAN_ABOVE = 8;
/** No batch is planned to take more than this many times as long as the largest one measured. */
const DURATION_GROWTH = 2.11;
const CAUTION = 1.88;
/** The longest batch aims this far under the target, and within this tolerance, since timings scatter. */
const TARGET_MARGIN = 0.97;
const TARGET_TOLERANCE = 0.04;
/** Where the smallest batch takes this share of the target, shrinking cannot meet it at any sensible cost. */
const HOPELESS_SHARE = 0.9;

export interface Candidates {
  /** In order of size, and never empty. */
  readonly knots: readonly Knot[];
  /** The largest size that is expected to meet the target duration, where that is what ends the list. */
  readonly longest: Knot | undefined;
}

/** The sizes near `centre` that are allowed, safe to try, and expected to meet the target duration. */
export function candidates(model: Model, centre: Knot, bounds: Bounds, targetMs: number): Candidates {
  const { curve, largestMeasured } = model;
  const smallest = curve.knotAt(bounds.min);
  const low = bounds.fit(centre.size / SPAN_BELOW);
  const high = centre.size * SPAN_ABOVE;
  fillGaps(curve, centre, low, high, bounds);

  const smallestMs = Math.exp(smallest.logMs);
  const hopeless = smallest.readings > 1 && smallestMs > HOPELESS_SHARE * targetMs;
  const limit = hopeless ? Math.log(2 * smallestMs) : Math.log(TARGET_MARGIN * targetMs) + model.excursion;
  const longest = lastWithin(curve, limit, bounds);
  const wall =
    model.suspect && model.suspect.debt > 0 && model.suspect.knot.size > Math.max(centre.size, largestMeasured)
      ? model.suspect.knot.size
      : Infinity;
  const frontier = curve.nearest(largestMeasured);
  const safe = (knot: Knot): boolean =>
    knot.index <= frontier.index + 1 ||
    knot.logMs - frontier.logMs + CAUTION * Math.sqrt(curve.varianceBetween(knot, frontier)) <=
      Math.log(DURATION_GROWTH);
  const top = Math.min(
    bounds.max,
    longest?.size ?? Infinity,
    high,
    Math.max(centre.size, largestMeasured * SPAN_ABOVE),
  );
  const knots = curve.knots.filter(
    (knot) =>
      knot.size >= Math.min(low, top) && knot.size <= top && (knot === centre || (safe(knot) && knot.size < wall)),
  );
  return { knots, longest };
}

/** Adds knots outwards from `centre`. Those above the maximum tell what the maximum costs. */
function fillGaps(curve: Curve, centre: Knot, low: number, high: number, bounds: Bounds): void {
  const { knots } = curve;
  const { unit } = bounds;
  if (bounds.max <= high) curve.knotAt(bounds.max);
  for (let knot = centre; knot.size * SPACING < high; knot = knots[knot.index + 1]!) {
    const gap = (knots[knot.index + 1]?.size ?? Infinity) / knot.size;
    if (gap > SPACING ** 1.5) curve.knotAt(Math.ceil((knot.size * SPACING) / unit) * unit);
  }
  for (let knot = centre; knot.size > low; knot = knots[knot.index - 1]!) {
    const gap = knot.size / knots[knot.index - 1]!.size;
    if (gap > SPACING ** 1.5) curve.knotAt(bounds.fit(Math.min(knot.size / SPACING, knot.size - unit)));
  }
}

/** The knot at which the curve crosses a duration, unless it never does. */
function lastWithin(curve: Curve, logMs: number, bounds: Bounds): Knot | undefined {
  const below = curve.knots.findLast((knot) => knot.logMs <= logMs + TARGET_TOLERANCE / 2);
  if (!below) return curve.knotAt(bounds.min);
  const above = curve.knots[below.index + 1];
  if (!above) return undefined;
  if (below.logMs > logMs - TARGET_TOLERANCE) return below.size < bounds.min ? curve.knotAt(bounds.min) : below;
  const along = (logMs - below.logMs) / (above.logMs - below.logMs);
  const size = below.size * (above.size / below.size) ** along;
  return size > bounds.max ? undefined : curve.knotAt(bounds.fit(Math.floor(size / bounds.unit) * bounds.unit));
}
