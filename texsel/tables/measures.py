"""Modulation and sparseness, for every unit of every sublayer."""

from typing import Any

from texsel import progress
from texsel.db.guards import Manual, Part
from texsel.tables.base import Computation, Row, Run, at_our_version, schema, store  # noqa: F401
from texsel.tables.responses import Probe, UnitResponse  # noqa: F401


@schema
class Measurement(Manual):
    definition = """
    # A request for one measure of a probe's responses
    -> Probe
    measurement_id         : varchar(32)
    ---
    measurement_method     : varchar(255)  # modulation or sparseness
    measurement_version    : int32
    measurement_parameters : json
    """


class _Measure(Computation):
    method: str

    def ready(self) -> Any:
        return Measurement & at_our_version("measurement", self.method) & UnitResponse.proj()

    def make_fetch(self, key: Row) -> tuple[Row, list[Row]]:
        parameters = (Measurement & key).fetch1("measurement_parameters")
        return parameters, (UnitResponse.Sublayer & key).to_dicts(order_by="sublayer")

    def make_compute(self, key: Row, parameters: Row, sublayers: list[Row]) -> tuple[Row, Row]:
        rows = []
        with progress.bar(self.method, len(sublayers), "sublayer") as bar:
            for each in sublayers:
                figures, arrays = self.measure(each["response_arrays"].load(), parameters)
                stored = {f"{self.method}_arrays": store().put_arrays(arrays)}
                rows.append({"sublayer": each["sublayer"]} | figures | stored)
                bar.update()
        return {}, {"Sublayer": rows}

    def measure(self, responses: Row, parameters: Row) -> tuple[Row, Row]:
        """One sublayer's columns and arrays."""
        raise NotImplementedError


@schema
class ModulationIndex(_Measure):
    definition = """
    # Preference for CM over SM images
    -> Measurement
    -> UnitResponse
    ---
    -> Run.proj(modulation_run='run_id')
    """
    run_column = "modulation_run"
    method = "modulation"

    class Sublayer(Part):
        definition = """
        -> master
        sublayer                    : varchar(200)
        ---
        units                       : int64
        silent_units                : int64            # excluded from every figure
        pmi = null                  : float64          # population modulation index
        family_mean_index = null    : float64          # the physiologists' index
        significant_fraction = null : float64          # by the randomization test, at 0.05
        significant_se = null       : float64
        modulation_arrays           : <texsel_arrays>  # the index per unit, family and pair
        """

    def measure(self, responses: Row, parameters: Row) -> tuple[Row, Row]:
        from texsel.measures.layers import modulation_figures
        from texsel.measures.modulation import PairResponses
        from texsel.measures.sublayers import measure_modulation

        modulation = measure_modulation(PairResponses(**responses), **parameters)
        return modulation_figures([modulation]), vars(modulation)


@schema
class Sparseness(_Measure):
    definition = """
    # Sparseness of the responses to photographs
    -> Measurement
    -> UnitResponse
    ---
    -> Run.proj(sparseness_run='run_id')
    """
    run_column = "sparseness_run"
    method = "sparseness"

    class Sublayer(Part):
        definition = """
        -> master
        sublayer                : varchar(200)
        ---
        sparseness_units        : int64
        sparseness_silent_units : int64            # excluded from the three means over units
        lifetime = null         : float64
        kurtosis = null         : float64          # fourth standardised moment
        non_firing = null       : float64
        population = null       : float64          # mean over images
        sparseness_arrays       : <texsel_arrays>  # each kind per unit, and sums per image
        """

    def measure(self, responses: Row, parameters: Row) -> tuple[Row, Row]:
        from texsel.measures.layers import sparseness_figures
        from texsel.measures.sparseness import ImageResponses
        from texsel.measures.sublayers import measure_sparseness

        sparseness = measure_sparseness(ImageResponses(**responses))
        return sparseness_figures([sparseness]), vars(sparseness)
