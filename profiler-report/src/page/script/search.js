// Which rows a search finds. Each word is a pattern as `--filter` reads it, but in any case.

const isDigit = (character) => character >= "0" && character <= "9";

// `*` stands for any text, and a match splits no number, so `layers.1` is not in `layers.12`.
function occursIn(pattern, name) {
  const pieces = pattern.split("*");
  let from = 0;
  return pieces.every((piece, index) => {
    const splitsNumber = (at) =>
      (index === 0 && isDigit(piece[0]) && isDigit(name[at - 1])) ||
      (index === pieces.length - 1 && isDigit(piece.at(-1)) && isDigit(name[at + piece.length]));
    let at = name.indexOf(piece, from);
    while (at >= 0 && splitsNumber(at)) at = name.indexOf(piece, at + 1);
    from = at + piece.length;
    return at >= 0;
  });
}

const isSearch = (search) => Boolean(search?.trim());

// Tells whether each word is in a row's name or kind.
function matcher(search) {
  const words = (search ?? "").toLowerCase().split(" ");
  return (row) => {
    row.searched ??= [row.name, row.kind].map((text) => printable(text).toLowerCase());
    return words.every((word) => row.searched.some((text) => occursIn(word, text)));
  };
}
