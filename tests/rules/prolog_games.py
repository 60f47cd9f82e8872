"""Small games that between them use all of the Prolog-style language."""

_SOLO = "role(a). goal(a, 0).\n"
_TEN_STEPS = "init(step(0)). next(step(M)) :- true(step(N)), M is N + 1. terminal :- true(step(10)).\n"
_TURNS = r"""role(a). role(b). other(a, b). other(b, a). init(control(a)).
    next(control(S)) :- true(control(R)), other(R, S). legal(R, noop) :- \+ true(control(R)).
"""

GAMES = {
    "steps bounded by terminal": _SOLO + _TEN_STEPS + "legal(a, go).",
    "three hundred steps": _SOLO + _TEN_STEPS.replace("step(10))", "step(N)), N >= 300") + "legal(a, go).",
    "steps as nested terms": _SOLO
    + "legal(a, go). init(n(z)). next(n(s(N))) :- true(n(N)). terminal :- true(n(s(s(s(z))))).",
    "score bounded by steps": _TEN_STEPS
    + """role(a). init(score(0)). legal(a, take(K)) :- between(-1, 3, K).
    next(score(T)) :- true(score(S)), does(a, take(K)), T is S + K.
    goal(a, Mean) :- true(score(S)), true(step(N)), Mean is 100 * S // N.""",
    "walk with caller-bound helpers": _SOLO
    + _TEN_STEPS
    + r"""init(at(1, 1)).
    adjacent(X, Y) :- Y is X + 1.
    adjacent(X, Y) :- Y is X - 1.
    outside(X) :- X < 1 ; X > 4.
    step(at(X, Y), at(X2, Y)) :- adjacent(X, X2), \+ outside(X2).
    step(at(X, Y), at(X, Y2)) :- adjacent(Y, Y2), \+ outside(Y2).
    legal(a, go(X2, Y2)) :- true(at(X, Y)), step(at(X, Y), at(X2, Y2)).
    next(at(X, Y)) :- does(a, go(X, Y)).""",
    "heap bounded by what is legal": _TURNS
    + """init(heap(21)). init(turn(0)).
    legal(R, take(K)) :- true(control(R)), true(heap(N)), member(K, [1, 2, 3]), K =< N.
    next(heap(M)) :- true(heap(N)), does(_, take(K)), M is N - K.
    next(turn(M)) :- true(turn(N)), M is N + 1.
    terminal :- true(heap(0)).
    goal(R, G) :- true(turn(N)), (true(control(R)) -> G is -N ; G is N * 50).""",
    "jugs": r"""role(a). goal(a, 0). init(jugs(0, 0)).
    legal(a, M) :- member(M, [fill, empty, pour]).
    next(jugs(5, B)) :- does(a, fill), true(jugs(_, B)).
    next(jugs(A, 0)) :- does(a, empty), true(jugs(A, _)).
    next(jugs(A2, B2)) :- does(a, pour), true(jugs(A, B)), P is min(A, 3 - B), A2 is A - P, B2 is B + P.
    terminal :- true(jugs(4, _)).""",
    "moves counted until the board is full": r"""role(a). init(moves(0)).
    legal(a, mark(X)) :- between(1, 9, X), \+ true(marked(X)).
    next(marked(X)) :- does(a, mark(X)) ; true(marked(X)).
    next(moves(M)) :- true(moves(N)), M is N + 1.
    terminal :- true(marked(1)), true(marked(9)).
    goal(a, G) :- true(moves(N)), G is 100 - N.""",
    "recursion and lists": _TEN_STEPS
    + r"""role(a). line([1, 3, 5]). line([2, 4]).
    legal(a, flip(X)) :- between(1, 5, X).
    next(on(X)) :- does(a, flip(X)), \+ true(on(X)) ; true(on(X)), \+ does(a, flip(X)).
    next(whole(L)) :- line(L), forall(member(X, L), true(on(X))).
    next(odd) :- does(a, M), M \= flip(2), M \== flip(4), \+ M == flip(5), M \= wait(_).
    count(0, 0).
    count(I, N) :- I > 0, J is I - 1, count(J, M), (true(on(I)) -> N is M + 1 ; N = M).
    factorial(0, 1).
    factorial(N, F) :- N > 0, M is N - 1, factorial(M, G), F is N * G.
    goal(a, F) :- count(5, N), factorial(N, F).""",
    "division that play never makes by zero": r"""role(a). goal(_, 0). legal(a, go). init(n(4)).
    next(n(M)) :- true(n(N)), N > 0, M is N - 1.
    next(share(S)) :- true(n(N)), S is 12 // N.
    terminal :- true(n(0)).""",
    "rewards and weights": _TEN_STEPS
    + """role(a). role(random). goal(_, 0). legal(a, wait).
    legal(random, roll(N)) :- between(1, 3, N).
    weight(roll(N), N).
    reward(_, -1).
    reward(a, Prize) :- does(random, roll(N)), true(step(S)), Prize is N * S.""",
    "pig": _TEN_STEPS
    + """role(a). role(random). init(score(0)). init(pot(0)).
    legal(a, M) :- member(M, [roll, hold]).
    legal(random, die(D)) :- between(1, 4, D).
    next(pot(M)) :- true(pot(N)), does(random, die(D)), (does(a, roll), D > 1 -> M is N + D ; M = 0).
    next(score(T)) :- true(score(S)), true(pot(N)), (does(a, hold) -> T is S + N ; T = S).
    terminal :- true(score(S)), S >= 8.
    goal(_, S) :- true(score(S)).""",
    "a target that ends the game only at times": _SOLO
    + _TEN_STEPS
    + r"""legal(a, go). init(n(0)). init(extra).
    next(n(M)) :- true(n(N)), M is N + 2.
    next(extra) :- true(n(N)), N < 10.
    terminal :- true(n(N)), N >= 4, \+ true(extra).""",
    "every function": _SOLO
    + _TEN_STEPS
    + r"""legal(a, pair(X, Y)) :- between(-7, 7, X), between(-3, 3, Y), Y =\= 0.
    next(quotients(A, B, C, D)) :- does(a, pair(X, Y)), A is X // Y, B is X rem Y, C is X div Y, D is X mod Y.
    next(others(A, B, C)) :- does(a, pair(X, Y)), A is -X * abs(Y) + sign(X) - max(X, Y),
        B is X ^ abs(Y) - 2 ** 3, C is gcd(X, Y) - - 1 -1.
    next(bits(A, B, C)) :- does(a, pair(X, Y)), A is X << Y, B is X >> Y, C is X /\ Y \/ xor(8, X).
    next(order(O)) :- does(a, pair(X, Y)), (X < Y -> O = less ; X =:= Y -> O = same ; O = more).""",
}
