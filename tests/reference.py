"""Every model as a plain loop over one session's rows, written from the equations and sharing no code with moodkit."""

import math
import statistics
from collections import defaultdict

import numpy as np
from scipy import stats


def known(value):
    return value is not None and value == value and value != ""


def logistic(x):
    return 1 / (1 + math.exp(-x))


def drift(options, p, rows):
    """The drift on each row."""
    found, position, block_began = [], 0, {}
    for row in rows:
        position += row["trial"] > 0
        began = block_began.setdefault(row["block"], row["time"])
        clock = {"none": 0, "trial": position, "block": row["block"]}.get(options["drift"], row["time"])
        found.append(p.get("w_time", 0) * clock + p.get("w_block_time", 0) * (row["time"] - began))
    return found


def rutledge(options, p, rows, stake):
    def utility(amount):
        return (abs(amount) / stake) ** p["risk_exponent"] * (-p["loss_aversion"] if amount < 0 else 1)

    effects, means, choices = [], [], 0.0
    for row, drifted in zip(rows, drift(options, p, rows), strict=True):
        chance, gambled = row["p_win"], row["chose_gamble"]
        ev = chance * row["gamble_win"] + (1 - chance) * row["gamble_loss"]
        if options["inputs"]:
            effects.append(sum(p[f"w_{name}"] * row[name] for name in options["inputs"].split("+") if known(row[name])))
        elif gambled == 1:
            effects.append(p["w_ev"] * ev + p["w_rpe"] * (row["outcome"] - ev))
        else:
            effects.append(p["w_certain"] * row["certain"] if gambled == 0 else 0)
        if options["choices"] and known(gambled):
            gamble = chance * utility(row["gamble_win"]) + (1 - chance) * utility(row["gamble_loss"])
            advantage = p["beta"] * (gamble - utility(row["certain"]))
            choices += math.log(logistic(advantage if gambled else -advantage))
        means.append(p["baseline"] + drifted + sum(p["gamma"] ** age * e for age, e in enumerate(reversed(effects))))
    return means, choices


def leaky(options, p, rows, stake):
    m, felt, expected, means = p["baseline"], 0.0, 0.0, []
    for row, drifted in zip(rows, drift(options, p, rows), strict=True):
        outcome, expectation = (row[name] if known(row[name]) else 0 for name in ("outcome", "expected"))
        if row["trial"] > 0:
            outcome *= p.get("asymmetry", 1) if outcome > 0 else 1
            felt = p.get("gamma", 0) * felt + outcome + p.get("delta", 0) * m
            expected = p.get("gamma", 0) * expected + expectation
        m = p["baseline"] + p.get("w_outcome", 0) * felt + p.get("w_expected", 0) * expected + drifted
        means.append((math.tanh(m) + 1) / 2)
    return means, 0.0


def rl_affect(options, p, rows, stake, question=""):
    q, events, since, means, choices = {}, [], 0, [], 0.0
    for row, drifted in zip(rows, drift(options, p, rows), strict=True):
        choice, value, rpe = row["choice"], 0.0, 0.0
        if options["published"] and not known(choice) and row["trial"] > 0:
            means.append(None)
            continue
        if known(choice):
            value = q.get(choice, 0.0)
            choices += p["beta"] * value - math.log(
                sum(math.exp(p["beta"] * q.get(label, 0)) for label in offered(row))
            )
            if known(row["outcome"]):
                rpe = row["outcome"] - value
                q[choice] = value + rpe * p.get("alpha", p.get("alpha_gain" if rpe >= 0 else "alpha_loss"))
            value = q.get(choice, 0.0) if options["value"] == "after" else value
        events.insert(0, {"value": value, "rpe": rpe})
        since += 1
        affect = 0.0
        for age, event in enumerate(events[: min(since, 5)] if options["memory"] == "lags" else events):
            for name, size in event.items():
                lagged = options["memory"] == "lags"
                affect += size * (
                    p[f"w_{name}"] + p[f"d_{name}_{age + 1}"] if lagged else p[f"w_{name}"] * p["gamma"] ** age
                )
        since *= row["question"] != question or not (question or known(row["rating"]))
        means.append(logistic(p["baseline"] + drifted + affect))
    return means, choices


def offered(row):
    return [row[name] for name in row if name.startswith("option_") and known(row[name])]


def chances(logits):
    total = sum(map(math.exp, logits.values()))
    return {label: math.exp(logit) / total for label, logit in logits.items()}


def mood_bias(options, p, rows, stake):
    v, h, m, means, choices = {}, 0.0, 0.0, [], 0.0
    for row, drifted in zip(rows, drift(options, p, rows), strict=True):
        choice, outcome, d = row["choice"], row["outcome"], 0.0
        if known(choice):
            choices += math.log(chances({label: p["beta"] * v.get(label, 0) for label in offered(row)})[choice])
        if known(outcome):
            perceived = outcome + p["k"] * m if "k" in p else outcome * p.get("f", 1) ** m
            d = perceived - v.get(choice, 0)
            if known(choice):
                v[choice] = v.get(choice, 0) + p["eta_value"] * d
        h += p.get("eta_mood", 0) * (d - h)
        m = math.tanh(h / options["unit"]) if options["bounded"] else h / options["unit"]
        means.append(p.get("baseline", 0) + p.get("w_mood", 0) * m + drifted)
    return means, choices


def advantage(options, p, rows, stake):
    theta, q, v, last_step = (defaultdict(float) for _ in range(4))
    mood, means, choices, used = 0.0, [], 0.0, options["estimators"].split("+")
    for row, drifted in zip(rows, drift(options, p, rows), strict=True):
        a, r, s, estimates = row["choice"], row["outcome"], frozenset(offered(row)), {}
        pi = chances({b: theta[s, b] for b in s})
        choices += math.log(pi[a]) if known(a) else 0
        if known(r):
            estimates["td"] = r - v[s]
        if taught := known(a) and known(r):
            paid = {b: row.get("forgone", row.get(f"outcome_{k + 1}")) for k, b in enumerate(offered(row))} | {a: r}
            estimates["pwqd"] = (1 - pi[a]) * r - sum(pi[b] * q[s, b] for b in s - {a})
            if all(map(known, paid.values())):
                estimates["pwrd"] = (1 - pi[a]) * r - sum(pi[b] * paid[b] for b in s - {a})
        weights = {name: p.get(f"odds_{name}", 1) for name in used if name in estimates}
        estimate = sum(weight * estimates[name] for name, weight in weights.items()) / (sum(weights.values()) or 1)
        before, mood, m = mood, mood + p["eta_mood"] * (estimate - mood), 1 - p["eta_mood"]
        if taught:
            push = estimate + m / (1 - m) * {"mood": mood, "mood-22": before}.get(options["learning"], 0)
            for key in list(theta):
                score = (key[1] == a) - pi[key[1]] if key[0] == s else 0
                last_step[key] = p["eta"] * push * score + m * last_step[key] * (options["learning"] == "momentum")
                theta[key] += last_step[key]
            v[s] += p["eta_critic"] * estimates["td"]
            for b in (b for b in s if known(paid[b])):
                q[s, b] += p["eta_critic"] * (paid[b] - q[s, b])
        means.append(p["baseline"] + p["w_mood"] * mood + drifted)
    return means, choices


def affect_control(options, p, rows, stake):
    q, rewards, shorts, e, means, choices = defaultdict(float), [], [], 0.5, [], 0.0
    for row, drifted in zip(rows, drift(options, p, rows), strict=True):
        choice, beta = row["choice"], p["beta_min"] + e * (p["beta_max"] - p["beta_min"])
        if known(choice):
            choices += math.log(chances({label: beta * q[label] for label in offered(row)})[choice])
        if known(row["outcome"]):
            q[choice] += p["alpha"] * (row["outcome"] - q[choice])
            rewards.append(row["outcome"])
            shorts.append(statistics.mean(rewards[-options["star"] :]))
            long, sd = statistics.mean(shorts[-options["ltar"] :]), statistics.pstdev(shorts[-options["ltar"] :])
            e = min(max(0.5 + (shorts[-1] - long) / (2 * options["sensitivity"] * sd), 0), 1) if sd else 0.5
        means.append(p["baseline"] + p["w_mood"] * (e - 0.5) + drifted)
    return means, choices


def score(options, p, y, mean, left, step):
    if options["response"] == "beta":
        mean, precision = np.clip(mean, 1e-6, 1 - 1e-6), (p["precision"] + 1) / (1 - left**2) - 1
        return stats.beta.logpdf(y, mean * precision, (1 - mean) * precision)
    normal = stats.norm(mean, p["noise"] * math.sqrt(1 - left**2))
    if options["response"] == "censored" and y <= 0:
        return normal.logcdf(step / 2)
    if options["response"] == "censored" and y >= 1:
        return normal.logsf(1 - step / 2)
    if options["response"] == "censored" and step:
        tail = normal.cdf if y < mean else normal.sf
        return math.log(abs(tail(y + step / 2) - tail(y - step / 2)))
    return normal.logpdf(y)


def log_likelihood(model, values, rows, stake, step, n_participants):
    """`values` are by (name, question)."""
    options, total, choices = model.options, 0.0, 0.0
    for question in {asked for name, asked in values if name == "baseline"} or {""}:
        p = {name: value for (name, asked), value in values.items() if asked in ("", question)} | model.fixed
        if model.name == "rl-affect":
            means, choices = rl_affect(options, p, rows, stake, question)
        else:
            means, choices = globals()[model.name.replace("-", "_")](options, p, rows, stake)
        last, miss = None, 0.0
        for number, (row, mean) in enumerate(zip(rows, means, strict=True)):
            y = row["rating"]
            if mean is None or row["question"] != question or not known(y) or options["response"] == "none":
                continue
            if options["response"] == "beta":
                squeezed = model.name == "rl-affect" and options["published"]
                y = (y * (n_participants - 1) + 0.5) / n_participants if squeezed else min(max(y, 0.005), 0.995)
            left = p["persistence"] ** (number - last) if options["persistence"] and last is not None else 0
            total += score(options, p, y, mean + left * miss, left, step)
            last, miss = number, y - mean
    return total + choices
