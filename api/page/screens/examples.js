// A table and a model to try the page with, each as its name and its text. Both are made up.

const random = d3.randomLcg(0.5), upTo = (most) => 1 + Math.floor(most * random());

function customer(id) {
  const plan = ["basic", "plus", "premium"][upTo(3) - 1], months = upTo(60), calls = upTo(7) - 1;
  const spend = random() < 0.05 ? "" : (15 + 80 * random()).toFixed(2);
  const risk = months <= 12 ? (plan === "premium" ? 0.2 : 0.85) : calls > 4 ? (months <= 36 ? 0.8 : 0.35) : 0.05;
  return [id, plan, months, calls, spend, random() < risk ? "left" : "stayed"];
}

const COLUMNS = ["customer_id", "plan", "months_with_us", "support_calls", "monthly_spend", "outcome"];
export const EXAMPLE_TABLE = ["customers.csv", d3.csvFormatRows([COLUMNS, ...d3.range(1001, 1901).map(customer)])];
export const EXAMPLE_MODEL = ["health-risk", "smoker(over_60(high,obese(raised,low)),obese(over_60(watch,raised),low))"];
