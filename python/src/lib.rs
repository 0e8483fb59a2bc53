//! The native part of the Python package. Options and results cross as JSON, and the package's
//! Python half gives them their types and their documentation.

mod entries;
mod functions;
mod index;
mod measure;
mod watch;

use pyo3::prelude::*;

use measure::Measure;
use watch::VindexError;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VindexError", module.py().get_type::<VindexError>())?;
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<Measure>()?;
    module.add_class::<index::Index>()?;
    module.add_function(wrap_pyfunction!(functions::build, module)?)?;
    module.add_function(wrap_pyfunction!(functions::measure_for, module)?)?;
    module.add_function(wrap_pyfunction!(functions::answers_both_ways, module)?)?;
    module.add_function(wrap_pyfunction!(functions::verify, module)?)?;
    module.add_function(wrap_pyfunction!(functions::repair, module)?)?;
    module.add_function(wrap_pyfunction!(functions::matrix, module)?)?;
    module.add_function(wrap_pyfunction!(functions::select, module)?)
}
