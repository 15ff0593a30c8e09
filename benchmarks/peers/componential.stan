// The published LLTM, MLTM-D and GMLTM-D: traits are sampled, and each response is one term.
//
//   P(y_nj = 1) = c_j + (1 - c_j) prod_m inv_logit(a_jm (theta_nm - b_jm)),   b = Q eta
//
// A curve is one factor of that product, for an item and a component that it needs.
data {
  int<lower=1> persons;
  int<lower=1> items;
  int<lower=1> components;
  int<lower=1> rules;
  int<lower=1> curves;
  int<lower=0> slopes;  // 0: every slope is 1
  int<lower=0, upper=1> guesses;
  array[items, persons] int<lower=0, upper=1> y;
  matrix[curves, rules] weights;
  array[curves] int<lower=1, upper=components> component_of;
  array[curves] int<lower=1> slope_of;
  array[items, components] int<lower=0, upper=curves> curve_of;  // 0: not needed
}
parameters {
  array[components] vector[persons] traits;
  vector[rules] rule_difficulty;
  vector<lower=0>[slopes] discrimination;
  vector<lower=0, upper=1>[guesses * items] guessing;
}
model {
  for (m in 1:components) traits[m] ~ std_normal();
  rule_difficulty ~ std_normal();
  discrimination ~ std_normal();
  guessing ~ beta(3, 20);

  vector[curves] b = weights * rule_difficulty;
  for (j in 1:items) {
    vector[persons] p;
    int first = 1;
    for (c in curve_of[j]) {
      if (c == 0) continue;
      vector[persons] logits = traits[component_of[c]] - b[c];
      if (slopes) logits *= discrimination[slope_of[c]];
      p = first ? inv_logit(logits) : p .* inv_logit(logits);
      first = 0;
    }
    y[j] ~ bernoulli(guesses ? guessing[j] + (1 - guessing[j]) * p : p);
  }
}
