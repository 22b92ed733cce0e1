// Numbers as text. The scripts are joined into one, in the order that page.c gives.
/* exported countText, percentText, ratioText, sizeText, offsetText, bytesText */

function countText(count) {
  return count.toLocaleString("en-US");
}

function bytesText(bytes) {
  return `${countText(bytes)} byte${bytes === 1 ? "" : "s"}`;
}

function percentText(share) {
  return `${(100 * share).toFixed(1)}%`;
}

function ratioText(ratio) {
  return `${ratio.toFixed(ratio < 0.1 ? 3 : 2)}×`;
}

function sizeText(bytes) {
  const power = Math.floor(Math.log2(Math.max(bytes, 1)) / 10);
  const number = (bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1);
  return `${Number(number)} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power]}`;
}

function offsetText(offset) {
  return `0x${offset.toString(16)}`;
}
