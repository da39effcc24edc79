//! Lists of texts, and vectorizing them.

use std::sync::Arc;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use sparring::text::{Texts, Vectorizer, VectorizerOptions};

use crate::data::Data;
use crate::errors::to_python;
use crate::jobs;

/// A copy of Python's strings that threads can read without the GIL.
#[pyclass(frozen, from_py_object, module = "sparring._native")]
#[derive(Clone)]
pub struct TextList(pub Arc<Texts>);

#[pymethods]
impl TextList {
    /// `other` gets the position of an item that is no string, and gives the text that stands for it.
    #[new]
    fn new(title: &str, items: &Bound<PyList>, other: &Bound<PyAny>) -> PyResult<Self> {
        let mut texts = Texts::new();
        for (row, item) in items.iter().enumerate() {
            let item =
                item.cast_into::<PyString>().or_else(|_| PyResult::Ok(other.call1((row,))?.cast_into()?))?;
            let refuse =
                |cause| PyValueError::new_err(format!("row {row} of {title} (counted from 0): {cause}"));
            texts.push(item.to_str().map_err(refuse)?).map_err(to_python)?;
        }
        Ok(Self(Arc::new(texts)))
    }
}

/// The analyzer, the shortest and longest n-gram, whether texts are folded, and whether counts are weighed.
type TermArguments = (String, (usize, usize), bool, bool);

/// The terms, their document frequencies, and the number of texts.
type TermStatistics = (Vec<String>, Vec<u32>, usize);

fn options_of((analyzer, (shortest, longest), folds, weighs): TermArguments) -> PyResult<VectorizerOptions> {
    let options = VectorizerOptions::new(analyzer.parse().map_err(to_python)?, shortest..=longest);
    let options = if folds { options } else { options.unfolded() };
    Ok(if weighs { options } else { options.counts() })
}

#[pyclass(frozen, module = "sparring._native")]
pub struct FittedVectorizer(Arc<Vectorizer>);

#[pymethods]
impl FittedVectorizer {
    #[new]
    fn new(py: Python, arguments: TermArguments, statistics: TermStatistics) -> PyResult<Self> {
        let (terms, frequencies, texts) = statistics;
        let options = options_of(arguments)?;
        jobs::run_aside(py, move || Ok(Self(Arc::new(options.restore(&terms, &frequencies, texts)?))))
    }

    /// Keeps at most so many terms, of those in a range of frequencies. With `is_double`, it gives the texts' rows too.
    #[staticmethod]
    fn fit(
        py: Python,
        arguments: TermArguments,
        kept: (usize, usize, usize),
        texts: TextList,
        is_double: Option<bool>,
    ) -> PyResult<(Self, Option<Data>)> {
        let (fewest, most, most_terms) = kept;
        let options = options_of(arguments)?.frequencies(fewest..=most).most_terms(most_terms);
        let (vectorizer, rows) = jobs::run_aside(py, move || {
            let texts = texts.0.to_slices()?;
            let Some(is_double) = is_double else { return Ok((options.fit(&texts)?, None)) };
            typed!(
                is_double,
                options.fit_transform::<T>(&texts).map(|(fitted, rows)| (fitted, Some(rows.into())))
            )
        })?;
        Ok((Self(Arc::new(vectorizer)), rows))
    }

    fn transform(&self, py: Python, texts: TextList, is_double: bool) -> PyResult<Data> {
        let vectorizer = self.0.clone();
        jobs::run_aside(py, move || {
            typed!(is_double, Ok(vectorizer.transform::<T>(&texts.0.to_slices()?)?.into()))
        })
    }

    #[getter]
    fn columns(&self) -> usize {
        self.0.terms().len()
    }

    fn statistics(&self) -> (Vec<&str>, &[u32], usize) {
        (self.0.terms().iter().collect(), self.0.frequencies(), self.0.fitted_texts())
    }
}
