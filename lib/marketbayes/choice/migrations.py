"""How choice fits saved in older formats become today's."""

from marketbayes.io.saved.registry import from_format_1

from_format_1("Survey", "choice.survey", lambda survey: survey | {"trust": ()})
from_format_1("Attributes", "choice.attributes")
from_format_1("HalfT", "choice.half_t")
from_format_1("InverseWishart", "choice.inverse_wishart")
from_format_1("PooledLogit", "choice.pooled_logit")
from_format_1("HierarchicalLogit", "choice.hierarchical_logit")
from_format_1("ChoiceFit", "choice.fit")
