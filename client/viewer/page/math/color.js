// The protocol's colours are linear. People and colour pickers speak sRGB.

/** @param {number} linear */
const encode = (linear) => (linear <= 0.0031308 ? linear * 12.92 : 1.055 * linear ** (1 / 2.4) - 0.055);
/** @param {number} encoded */
const decode = (encoded) => (encoded <= 0.04045 ? encoded / 12.92 : ((encoded + 0.055) / 1.055) ** 2.4);

/** @param {number} fraction */
export const hexByte = (fraction) =>
  Math.round(Math.min(Math.max(fraction, 0), 1) * 255)
    .toString(16)
    .padStart(2, "0");

/** @type {(color: Color) => string} */
export const toHex = ({ r = 0, g = 0, b = 0 }) => `#${[r, g, b].map(encode).map(hexByte).join("")}`;

/** Reads "#rrggbb" or "#rgb", with or without the "#". @param {string} typed */
export function fromHex(typed) {
  const digits = typed.trim().match(/^#?([\da-f]{3}|[\da-f]{6})$/i)?.[1];
  if (!digits) throw new Error(`“${typed}” is not a colour. Type one like #c0763a.`);
  const full = digits.length === 3 ? digits.replace(/./g, "$&$&") : digits;
  const [r, g, b] = [0, 2, 4].map((at) => decode(parseInt(full.slice(at, at + 2), 16) / 255));
  return { r, g, b };
}
