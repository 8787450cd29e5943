export const TEAMS = {
  billing: "invoices, refunds and payment methods",
  access: "logins, passwords and permissions",
  product: "bugs and everything else",
};
