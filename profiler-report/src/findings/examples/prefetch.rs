pub fn prefetched<T: Send + 'static>(
    mut loader: impl Iterator<Item = T> + Send + 'static,
) -> impl Iterator<Item = T> {
    let (sender, batches) = std::sync::mpsc::sync_channel(4);
    std::thread::spawn(move || loader.try_for_each(|batch| sender.send(batch)).is_ok());
    batches.into_iter()
}
