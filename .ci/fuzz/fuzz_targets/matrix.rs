//! Reads any bytes as a matrix. What is accepted has to be one.
#![no_main]

libfuzzer_sys::fuzz_target!(|content: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    if let Ok(matrix) = vindex::Matrix::read(&file) {
        let view = matrix.view();
        assert!(view == view.t() && view.diag().iter().all(|&cell| cell == 0.0));
        assert!(view.iter().all(|cell| cell.is_finite() && cell.is_sign_positive()));
        assert!(matrix.names().is_none_or(|names| names.len() == matrix.len()));
    }
});
