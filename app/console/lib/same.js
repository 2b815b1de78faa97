export const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
