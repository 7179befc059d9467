pub fn remember<T>(recent: &mut std::collections::VecDeque<T>, item: T) {
    recent.push_front(item);
    recent.truncate(4);
}
