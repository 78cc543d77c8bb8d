export type Point = readonly [x: number, y: number];

export interface Series {
  /** Series with one label share a colour, and one entry in the legend. */
  readonly label: string;
  readonly points: readonly Point[];
  /** A `reference` is a dashed black line. */
  readonly style?: 'line' | 'dots' | 'reference';
}

export interface Axis {
  readonly label: string;
  /** A linear axis starts at 0. */
  readonly log?: boolean;
  /** Values that it spans besides the data's, so that panels can share a scale. */
  readonly spans?: readonly number[];
}

export interface Panel {
  readonly title: string;
  readonly x: Axis;
  readonly y: Axis;
  readonly series: readonly Series[];
}

export interface Figure {
  readonly title: string;
  readonly columns: number;
  readonly panels: readonly Panel[];
}

/** Okabe and Ito's palette, which stays distinct in colour blindness. */
const COLOURS = ['#0072b2', '#d55e00', '#009e73', '#cc79a7', '#e69f00', '#56b4e9'];
const HEADER = 56;
/** The width of an entry in the legend: its sample and gap, and each letter. */
const KEY = { gap: 50, letter: 6 };
const PANEL = { width: 320, height: 240 };
/** The edges of the plotted area within a panel. */
const AREA = { left: 56, right: 304, top: 28, bottom: 196 };

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

function text(x: number, y: number, content: string, attributes = ''): string {
  const escaped = content.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return `<text x="${x}" y="${y}" ${attributes}>${escaped}</text>`;
}

interface Scale {
  readonly ticks: readonly number[];
  readonly pixel: (value: number) => number;
}

/** Round ticks that span the values, and the pixel of a value between `from` and `to`. */
function scale({ log, spans = [] }: Axis, data: readonly number[], from: number, to: number): Scale {
  const values = [...data, ...spans];
  const warp = log ? Math.log10 : (value: number): number => value;
  const most = warp(values.reduce((a, b) => Math.max(a, b)));
  const low = log ? Math.floor(warp(values.reduce((a, b) => Math.min(a, b)))) : 0;
  const magnitude = 10 ** Math.floor(Math.log10(most / 5));
  const step = log ? 1 : magnitude * [1, 2, 5, 10].find((multiple) => most <= 5 * multiple * magnitude)!;
  const steps = Math.max(1, Math.ceil((most - low) / step));
  return {
    ticks: Array.from({ length: steps + 1 }, (_, i) => (log ? 10 ** (low + i) : i * step)),
    pixel: (value: number): number => Math.round(from + ((to - from) * (warp(value) - low)) / (steps * step)),
  };
}

function stroke(pixels: readonly Point[], style: Series['style'], colour: string): string {
  const pairs = [...new Set(pixels.map((pixel) => pixel.join(' ')))];
  const path = style === 'dots' ? pairs.map((pair) => `M${pair}h0`).join('') : `M${pairs.join('L')}`;
  const look = { line: 'stroke-width="1.8"', dots: 'stroke-width="3"', reference: 'stroke-dasharray="4 4"' };
  return `<path d="${path}" fill="none" stroke="${colour}" stroke-linecap="round" ${look[style ?? 'line']}/>`;
}

function drawPanel({ title, x, y, series }: Panel, colourOf: (series: Series) => string): string[] {
  const { left, right, top, bottom } = AREA;
  const points = series.flatMap((each) => each.points);
  const across = scale(
    x,
    points.map(([value]) => value),
    left,
    right,
  );
  const up = scale(
    y,
    points.map(([, value]) => value),
    bottom,
    top,
  );
  const toPixel = ([a, b]: Point): Point => [across.pixel(a), up.pixel(b)];
  return [
    text(left, top - 10, title, 'font-weight="bold"'),
    ...across.ticks.map((tick) => text(across.pixel(tick), bottom + 15, compact.format(tick), 'text-anchor="middle"')),
    ...up.ticks.map((tick) => text(left - 6, up.pixel(tick) + 4, compact.format(tick), 'text-anchor="end"')),
    ...up.ticks.map((tick) => `<path d="M${left} ${up.pixel(tick)}H${right}" stroke="#ddd"/>`),
    text((left + right) / 2, bottom + 31, x.label, 'text-anchor="middle"'),
    text(-(top + bottom) / 2, 14, y.label, 'text-anchor="middle" transform="rotate(-90)"'),
    ...series.map((each) => stroke(each.points.map(toPixel), each.style, colourOf(each))),
  ];
}

/** Draws a grid of panels under one legend, as the text of an SVG file. */
export function plot({ title, columns, panels }: Figure): string {
  const legend = [...new Map(panels.flatMap(({ series }) => series.map((each) => [each.label, each]))).values()];
  const coloured = legend.filter(({ style }) => style !== 'reference').map(({ label }) => label);
  const colourOf = ({ label }: Series): string => COLOURS[coloured.indexOf(label) % COLOURS.length] ?? '#000';
  const width = columns * PANEL.width;
  const height = HEADER + Math.ceil(panels.length / columns) * PANEL.height;

  const keys = legend.map((each, i) => {
    const x = legend.slice(0, i).reduce((sum, { label }) => sum + KEY.gap + KEY.letter * label.length, 14);
    const sample = [0, 6, 12, 18].map((offset): Point => [x + offset, 42]);
    return stroke(sample, each.style, colourOf(each)) + text(x + 24, 46, each.label);
  });
  const groups = panels.map((panel, i) => {
    const corner = `${(i % columns) * PANEL.width} ${HEADER + Math.floor(i / columns) * PANEL.height}`;
    return `<g transform="translate(${corner})">${drawPanel(panel, colourOf).join('')}</g>`;
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="11">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    text(14, 22, title, 'font-size="14" font-weight="bold"'),
    ...keys,
    ...groups,
    '</svg>\n',
  ].join('\n');
}
