from erasure.errors import Advice, AnyOf, InputError, with_flags, with_keywords


def test_each_front_end_words_a_remedy():
    error = InputError("Choose one.", join=AnyOf([("a b", "c"), "order"]), label_columns=None)
    assert str(error) == "Choose one."
    assert (
        with_flags(error)
        == "Choose one (--join 'a b' --join c, or --join order, or --label-column)."
    )
    assert with_keywords(Advice("Name it.", group=None)) == "Name it (groups=)."
    assert with_flags("Plain.") == "Plain."


def test_a_long_value_is_left_to_the_message():
    assert with_flags(Advice("Drop them.", leave_out=list(range(99)))) == "Drop them (--leave-out)."
