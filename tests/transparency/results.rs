//! What a function returns, and when it drops things.

use super::annotate;

mod types_without_a_value {
    use super::annotate;

    enum Void {}

    type Nothing = ();

    fn stop() -> Void {
        std::panic::resume_unwind(Box::new(()))
    }

    #[annotate]
    fn relay() -> Void {
        stop()
    }

    #[annotate]
    fn absurd<T>(void: Void) -> T {
        match void {}
    }

    #[annotate]
    fn aliased(count: &mut u8) -> Nothing {
        if *count > 0 {
            return;
        }
        *count += 1;
    }

    #[annotate]
    fn never_fails() -> Result<u8, Void> {
        return Ok(1);
    }

    #[test]
    fn check() {
        let mut count = 0;
        aliased(&mut count);
        aliased(&mut count);
        let Ok(one) = never_fails();
        assert_eq!(count, one);
        assert!(std::panic::catch_unwind(|| Some(relay as fn() -> Void).map(|f| f()).map(absurd::<u8>)).is_err());
    }
}

mod coerced_results {
    use super::annotate;
    use std::{fmt::Debug, rc::Rc};

    fn double(n: u8) -> u8 {
        n * 2
    }

    #[annotate]
    fn pointer(kind: u8) -> fn(u8) -> u8 {
        if kind == 0 {
            return |n| n.pow(2);
        }
        if kind == 1 { double } else { |n| n }
    }

    #[annotate]
    fn higher_ranked() -> Box<dyn Fn(&str) -> &str> {
        Box::new(|text| text.trim())
    }

    #[annotate]
    fn dereferenced(text: &Box<String>) -> &str {
        text
    }

    #[annotate]
    fn raw(value: &mut u8) -> *const u8 {
        value
    }

    #[annotate]
    fn in_a_tuple(values: &[u8; 2]) -> (&[u8], Rc<dyn Debug + '_>) {
        (values, Rc::new(values))
    }

    #[annotate]
    fn promoted() -> &'static [f32] {
        &[1.0 + 2.0, f32::EPSILON * 0.0]
    }

    #[annotate]
    fn inferred<C: FromIterator<u8>>(text: &str) -> Result<C, Box<dyn std::error::Error>> {
        text.split(' ').map(|word| Ok(word.parse()?)).collect()
    }

    #[annotate]
    fn shortened<'short, 'long: 'short>(list: &'short mut &'long mut dyn Debug) -> &'short mut dyn Debug {
        *list
    }

    #[test]
    fn check() {
        assert_eq!([0, 1, 2].map(|kind| pointer(kind)(3)), [9, 6, 3]);
        assert_eq!(higher_ranked()(" a "), dereferenced(&Box::new("a".into())));
        assert!(!raw(&mut 1).is_null());
        assert_eq!(format!("{:?} {:?}", in_a_tuple(&[1, 2]), promoted()), "([1, 2], [1, 2]) [3.0, 0.0]");
        assert_eq!(inferred::<Vec<_>>("1 2").unwrap(), [1, 2]);
        assert_eq!(format!("{:?}", shortened(&mut (&mut 4 as &mut dyn Debug))), "4");
    }
}

mod opaque_results {
    use super::annotate;

    #[annotate]
    fn adder(by: u8) -> impl Fn(u8) -> u8 + Copy {
        move |n| n + by
    }

    #[annotate]
    fn precise<'a>(kept: &'a [u8], _other: &str) -> impl Iterator<Item = &'a u8> + use<'a> {
        kept.iter()
    }

    trait Source {
        type Item;

        fn first(&self) -> Self::Item;

        #[annotate]
        fn twice(&self) -> impl Iterator<Item = Self::Item> {
            [self.first(), self.first()].into_iter()
        }
    }

    impl Source for u8 {
        type Item = Vec<u8>;

        #[annotate]
        fn first(&self) -> Self::Item {
            vec![*self]
        }
    }

    #[test]
    fn check() {
        let items = precise(&[1, 2], &String::new());
        assert_eq!(items.copied().map(crate::support::send(adder(1))).sum::<u8>(), 5);
        assert_eq!(3.twice().collect::<Vec<_>>(), [[3], [3]]);
    }
}

mod temporaries_on_every_way_out {
    use super::annotate;
    use crate::support::*;

    macro_rules! both {
        ($($body:tt)*) => {
            mod marked {
                use super::*;
                #[annotate] $($body)*
            }
            mod bare {
                use super::*;
                $($body)*
            }
        };
    }

    both! {
        pub fn run(way: u8, _first: D, (kept, _): (D, D)) -> Option<usize> {
            let _local = D("local");
            if way == 0 {
                return Some(D("returned").size() + kept.size());
            }
            D("asked").size().checked_sub(if way == 1 { 9 } else { 0 })?;
            match D("matched").size() {
                _ if way == 2 => Some({ let _inner = D("inner"); D("tail").size() } + 1),
                _ => if let None = D("tested").size().checked_sub(99) { note("then"); None } else { Some(0) },
            }
        }
    }

    #[annotate]
    fn unit_marked(_argument: D) {
        let _local = D("local");
        note(D("temporary").0)
    }

    fn unit_bare(_argument: D) {
        let _local = D("local");
        note(D("temporary").0)
    }

    #[test]
    fn check() {
        for way in 0..4 {
            let want = (bare::run(way, D("a"), (D("b"), D("c"))), events());
            assert_eq!((marked::run(way, D("a"), (D("b"), D("c"))), events()), want);
        }
        let want = (unit_bare(D("a")), events());
        assert_eq!((unit_marked(D("a")), events()), want);
    }
}

mod borrows_that_the_checker_barely_allows {
    use super::annotate;
    use std::collections::HashMap;

    struct Link(Option<Box<Link>>);

    #[annotate]
    fn last(mut link: &mut Link) -> &mut Link {
        while let Some(ref mut next) = link.0 {
            link = next;
        }
        link
    }

    #[annotate]
    fn halves<'a>(whole: &'a mut [u8], map: &mut HashMap<u8, &'a u8>) -> &'a mut [u8] {
        let (left, right) = whole.split_at_mut(1);
        map.insert(0, &left[0]);
        right
    }

    #[annotate]
    fn partly_moved(pair: (String, String)) -> String {
        drop(pair.0);
        pair.1
    }

    #[test]
    fn check() {
        assert!(last(&mut Link(Some(Box::new(Link(None))))).0.is_none());
        assert_eq!(halves(&mut [1, 2], &mut HashMap::new()), [2]);
        assert_eq!(partly_moved(("a".into(), "b".into())), "b");
    }
}

mod rarer_receivers {
    use super::annotate;
    use std::{pin::Pin, rc::Rc, sync::Arc};

    #[derive(Clone, Copy)]
    #[repr(C, packed)]
    struct Packed(u8, u64);

    impl Packed {
        #[annotate]
        fn shared(self: &Rc<Self>) -> usize {
            Rc::strong_count(self)
        }

        #[annotate]
        fn unique(self: Arc<Self>) -> Option<u64> {
            Some(Arc::into_inner(self)?.1)
        }

        #[annotate]
        fn pinned(self: Pin<Rc<Packed>>) -> u64 {
            self.1 * u64::from(self.0)
        }
    }

    trait Length {
        fn length(&self) -> usize;
    }

    impl Length for str {
        #[annotate]
        fn length(&self) -> usize {
            self.len()
        }
    }

    impl dyn Length {
        #[annotate]
        fn doubled(&self) -> usize {
            2 * self.length()
        }
    }

    impl<T: Length + ?Sized> Length for &T {
        #[annotate]
        fn length(&self) -> usize {
            T::length(self)
        }
    }

    #[test]
    fn check() {
        let packed = Packed(2, 3);
        assert_eq!((Rc::new(packed).shared(), Arc::new(packed).unique()), (1, Some(3)));
        assert_eq!(Rc::pin(packed).pinned(), 6);
        assert_eq!(<dyn Length>::doubled(&"abc"), 6);
    }
}

mod thread_local_destructors {
    use super::annotate;
    use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

    static SUM: AtomicU32 = AtomicU32::new(0);

    struct Late(u32);

    impl Drop for Late {
        #[annotate]
        fn drop(&mut self) {
            add(&[self.0]);
        }
    }

    #[annotate]
    fn add(values: &[u32]) -> Vec<u32> {
        SUM.fetch_add(values[0], SeqCst);
        values.to_vec()
    }

    thread_local!(static BEFORE: Late = Late(1));
    thread_local!(static AFTER: Late = Late(10));

    #[test]
    fn check() {
        // The profiler's own thread-locals come to life between the two, or only while they die.
        let around = || (BEFORE.with(|_| ()), add(&[100]), AFTER.with(|_| ()));
        std::thread::spawn(around).join().unwrap();
        std::thread::spawn(|| BEFORE.with(|_| ())).join().unwrap();
        assert_eq!(SUM.load(SeqCst), 112);
    }
}
