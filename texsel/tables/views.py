"""Flat views of each experiment's latest revision, in the SQL that both servers share."""

_LATEST = (
    "SELECT experiment_id, MAX(revision) AS revision FROM {lab}.experiment GROUP BY experiment_id"
)

_EXPERIMENTS = """{lab}.experiment e
JOIN ({revisions}) r
  ON r.experiment_id = e.experiment_id AND r.revision = e.revision"""

_ARMS = f"""{_EXPERIMENTS}
JOIN {{lab}}.arm a ON a.experiment_id = e.experiment_id AND a.revision = e.revision"""

_LAYERS = "JOIN {lab}.layer l ON l.model_id = a.model_id AND l.readout_id = a.readout_id"

_OF_THE_LAYER = """s.model_id = a.model_id AND s.readout_id = a.readout_id
  AND s.stats_id = a.stats_id AND s.layer = l.layer"""

VIEWS = {
    "layer_stats": f"""SELECT e.owner, e.experiment, e.revision, a.model, a.arm, a.arm_number,
  a.model_id, l.layer, l.depth, s.units, s.silent_units, s.signed_layer,
  s.pmi, s.pmi_low, s.pmi_high, s.family_mean_index, s.significant_fraction, s.significant_se,
  s.p_above_zero, s.p_above_previous, s.p_above_first,
  s.lifetime, s.kurtosis, s.non_firing, s.population, s.sparseness_silent_units,
  l.receptive_field, t.top1, t.top5,
  c.decoded_units, c.chance, c.family_decoding, c.identity_decoding, c.exemplar_decoding,
  c.energy_decoding, c.shuffled_decoding, c.clustering,
  c.variance_ratio, c.texture_selectivity, c.texture_sparseness
FROM {_ARMS}
{_LAYERS}
JOIN {{lab}}.__layer_stats s ON {_OF_THE_LAYER}
LEFT JOIN {{lab}}.__training t ON t.model_id = a.model_id
LEFT JOIN {{lab}}.__layer_stats__coding c ON {_OF_THE_LAYER.replace("s.", "c.")}""",
    "family_stats": f"""SELECT e.owner, e.experiment, e.revision, a.model, a.arm, a.arm_number,
  a.model_id, l.layer, l.depth, f.family_label AS family, s.family_id,
  s.family_units AS units, s.family_pmi AS pmi, s.family_index AS family_mean_index
FROM {_ARMS}
{_LAYERS}
JOIN {{lab}}.__layer_stats__family s ON {_OF_THE_LAYER}
JOIN {{lab}}.experiment__family f
  ON f.experiment_id = e.experiment_id AND f.revision = e.revision AND f.family_id = s.family_id""",
    "own_stats": f"""SELECT e.owner, e.experiment, e.revision, a.model, a.arm, a.arm_number,
  a.model_id, l.layer, l.depth, s.figure, s.figure_value AS value
FROM {_ARMS}
{_LAYERS}
JOIN {{lab}}.__layer_stats__figure s ON {_OF_THE_LAYER}""",
    # Models that share an arm share its row, so a join on the arm never doubles a result.
    "factors": f"""SELECT DISTINCT e.owner, e.experiment, e.revision, a.arm,
  f.factor, f.value, f.number
FROM {_ARMS}
JOIN {{lab}}.arm__factor f ON f.experiment_id = a.experiment_id
  AND f.revision = a.revision AND f.arm_number = a.arm_number""",
    "latents": f"""SELECT e.owner, e.experiment, e.revision, a.model, a.arm, a.arm_number,
  a.model_id, u.latent_layer AS layer, u.latent_unit AS unit, u.kl, b.elbo
FROM {_ARMS}
JOIN {{lab}}.__training__latent u ON u.model_id = a.model_id
JOIN {{lab}}.__training__bound b ON b.model_id = a.model_id""",
    "findings": f"""SELECT e.owner, e.experiment, e.revision, s.analysis, a.analysis_method AS kind,
  s.subject, s.subject_number, f.term, f.term_number, f.estimate, f.low, f.high, f.p
FROM {_EXPERIMENTS}
JOIN {{lab}}.experiment__subject s ON s.experiment_id = e.experiment_id AND s.revision = e.revision
JOIN {{lab}}.analysis a ON a.analysis_id = s.analysis_id
JOIN {{lab}}.__finding__estimate f ON f.analysis_id = s.analysis_id""",
    "claims": f"""SELECT e.owner, e.experiment, e.revision, c.claim_number, c.test_number,
  c.claim_figure AS figure, c.claim, s.analysis, s.subject, c.claim_term AS term,
  c.claim_test AS test, c.claim_above AS above, c.claim_below AS below,
  f.estimate, f.low, f.high, f.p,
  CASE
    WHEN d.analysis_id IS NULL THEN 'not run'
    WHEN COALESCE(c.claim_above, c.claim_below) IS NULL
      THEN CASE WHEN f.p < 0.05 THEN 'holds' ELSE 'inconclusive' END
    WHEN (c.claim_above IS NULL OR f.low > c.claim_above)
      AND (c.claim_below IS NULL OR f.high < c.claim_below) THEN 'holds'
    WHEN f.high <= c.claim_above OR f.low >= c.claim_below THEN 'does not hold'
    ELSE 'inconclusive'
  END AS verdict
FROM {_EXPERIMENTS}
JOIN {{lab}}.experiment__claim c ON c.experiment_id = e.experiment_id AND c.revision = e.revision
JOIN {{lab}}.experiment__subject s ON s.experiment_id = c.experiment_id
  AND s.revision = c.revision AND s.subject_number = c.subject_number
LEFT JOIN {{lab}}.__finding d ON d.analysis_id = s.analysis_id
LEFT JOIN {{lab}}.__finding__estimate f
  ON f.analysis_id = s.analysis_id AND f.term = c.claim_term""",
}


# MySQL rounds a float to some digits, and PostgreSQL has no such function.
_ROUND = """CREATE OR REPLACE FUNCTION {lab}.round(x double precision, digits integer)
RETURNS double precision IMMUTABLE RETURN round(x::numeric, digits)"""


def create_views(lab: str, backend: str) -> list[str]:
    """The statements that make the views in the schema whose quoted name is `lab`."""
    # MySQL would otherwise run a view as its creator, and break it when that account goes.
    security = "SQL SECURITY INVOKER " if backend == "mysql" else ""
    latest = _LATEST.format(lab=lab)
    queries = {name: query.format(lab=lab, revisions=latest) for name, query in VIEWS.items()}
    views = [f"CREATE OR REPLACE {security}VIEW {lab}.{n} AS\n{q}" for n, q in queries.items()]
    return [*views, _ROUND.format(lab=lab)] if backend == "postgresql" else views


def select_revision(name: str, lab: str) -> str:
    """A view's query for any one revision, whose experiment_id and number are its arguments."""
    one = f"SELECT * FROM {lab}.experiment WHERE experiment_id = %s AND revision = %s"
    return VIEWS[name].format(lab=lab, revisions=one)
