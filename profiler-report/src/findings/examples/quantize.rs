pub fn quantized(weight: &Tensor) -> Result<QMatMul> {
    QMatMul::from_qtensor(QTensor::quantize(weight, GgmlDType::Q8_0)?)
}
