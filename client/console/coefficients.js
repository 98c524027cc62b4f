// A version's largest coefficients.
"use strict";

const MOST_COEFFICIENTS = 1000;

async function showCoefficients(main, model) {
  const request = {model: pinnedName(model), page_size: MOST_COEFFICIENTS, largest_first: true};
  const {coefficients = [], next_page_token} = await call("ListCoefficients", request);
  const most = largestSize(coefficients.map(({effect}) => effect));
  const tested = (text) => ({inference}) => inference ? text({estimate: 0, p_value: 0, lower: 0, upper: 0, ...inference}) : "";
  const columns = [["Feature", ({feature}) => shorten(feature, 80)]];
  if (model.schema.outputs.length > 1) columns.push(["Score", ({output}) => shorten(output, 40)]);
  columns.push(["#Coefficient", ({value}) => figure(value)], ["Effect", ({effect}) => signedBar(effect, most)]);
  if (coefficients.some(({inference}) => inference)) {
    columns.push(["#Estimate", tested(({estimate}) => figure(estimate))],
                 ["#95% interval", tested(({lower, upper}) => span(lower, upper))],
                 ["#p-value", tested(({p_value}) => figure(p_value))],
                 ["Measured from", tested(({reference = ""}) => shorten(reference, 40))]);
  }
  const cut = next_page_token ? ` These are the largest ${count(coefficients.length)}, and linserve show --coefficients lists them all.` : "";
  addPanels(main);
  const section = panel("Coefficients", `An effect is the coefficient times its feature's standard deviation.${cut}`, true);
  paged(section, coefficients, 50, (holder, some) =>
    table(holder, columns.map(([name]) => name), some.map((one) => columns.map(([, cell]) => cell(one)))));
}
