"""The lesson's words. A module beside this one computes each chapter's pictures."""

from erasure.display.lessons.chapter import Chapter, Quiz

CHAPTERS = (
    Chapter(
        "direction",
        "A concept is a direction",
        "Each point is a vector, such as a word's. Its class, A or B, is the **concept**.\n\n"
        "A **probe** guesses the class: it takes the dot product with an arrow, and cuts the "
        "results in two. If that beats guessing, the concept is in the vectors.",
        r"""The probe's chance that $x$ is in class B, for an arrow $\theta$ and a cut $b$:

$$
p(x) = \frac{1}{1 + e^{-(\theta \cdot x + b)}}
$$""",
        Quiz(
            "With four As to each B, a probe gets 80%. Has it found the concept?",
            ("Yes", "Not by that score"),
            "Not by that score",
            "Always guessing A gets 80% too. Choose 4 to 1, and slide the separation to 0.",
        ),
        {"shape": ("Round", "Stretched", "Slanted"), "balance": ("Even", "4 to 1")},
    ),
    Chapter(
        "by_hand",
        "Erase it yourself",
        "To **remove a direction**, slide every point along it until all lie on one line.\n\n"
        "Then a new probe tries again. Its **loss** says how wrong it is, so an eraser wants it "
        "high. Turn the arrow. Can you find the peak?",
        r"""Removing a direction $u$ of length 1 is a projection, $P$:

$$
Px = x - (u \cdot x)\,u
$$

The loss is the mean of $-\log$ (the chance that the probe gave the true class).""",
        Quiz(
            "At the peak, where does the arrow point?",
            ("Along a cloud", "From centre to centre"),
            "From centre to centre",
            "The two centres then land on the same spot. Change the shape: the peak stays at 30°.",
        ),
        {"shape": ("Slanted", "Round", "Stretched")},
    ),
    Chapter(
        "obvious",
        "The obvious choice is wrong",
        "Why not remove the probe's own arrow? A method called **INLP** does, again and again.\n\n"
        "But a probe picks the direction that is easiest to read, which is not the one from "
        "centre to centre. Press Step, and drag a picture to turn it.",
        r"""With class means $\mu_A$, $\mu_B$ and covariance $\Sigma$, the probe points along

$$
\theta \propto \Sigma^{-1}(\mu_B - \mu_A),
$$

but the direction that erases is $\mu_B - \mu_A$.""",
        Quiz(
            "On round clouds, how many directions will INLP need?",
            ("One", "Two", "All three"),
            "One",
            "Without a slant, the easiest direction to read joins the centres. Choose Round.",
        ),
        {"shape": ("Slanted", "Round")},
    ),
    Chapter(
        "game",
        "The game",
        "With hundreds of dimensions, nobody can try every angle. So two players take turns.\n\n"
        "The **predictor**, a probe, steps to lower the loss. The **eraser** turns to raise it. "
        "At the cross, neither can do better. A **learning rate** is a player's step size.",
        r"""The eraser picks $P$, knowing that the predictor will give its best reply:

$$
\max_P \; \min_\theta \; \sum_i \ell\big(z_i,\; \theta \cdot P x_i\big)
$$

Here $z_i$ is the class of $x_i$, and $\ell$ is the loss.""",
        Quiz(
            "Give the eraser long steps and the predictor short ones. What happens?",
            ("It wins sooner", "They circle"),
            "They circle",
            "The eraser answers an out-of-date predictor, and overshoots. Choose Circle, and play.",
        ),
        {"rates": ("Settle", "Circle")},
    ),
    Chapter(
        "relaxation",
        "The relaxation",
        "Each point of the circle removes one direction. A straight step would fall off it, so "
        "**R-LACE** also allows the disc inside, the **Fantope**, where directions are partly "
        "removed.\n\nThe **eigenvalues** say how much of each goes. They must add up to 1.",
        r"""Write $P = I - Q$. To remove $k$ directions, the Fantope is

$$
\{\,Q : 0 \preceq Q \preceq I,\; \operatorname{trace} Q = k\,\}.
$$

The way back replaces each eigenvalue $\lambda$ by $\min(\max(\lambda - \gamma, 0), 1)$, with the
one shift $\gamma$ that makes them add up to $k$.""",
        Quiz(
            "The disc's centre shrinks every direction by half. Does that hide the concept?",
            ("Half of it", "None of it"),
            "None of it",
            "A probe just doubles its arrow. That is why R-LACE ends by moving to the circle.",
        ),
    ),
    Chapter(
        "formulas",
        "When there is a formula",
        "Often no game is needed. Once the class **means** meet, no probe beats guessing. "
        "**Regression** does the same for a number, and **Rayleigh** for spread.\n\n"
        "Points can go there straight, or at a slant, as in **LEACE**.",
        r"""For centred rows $X$ with covariance $\Sigma$ and labels $z$, let $m = X^\top z$. Any
$P$ with $Pm = 0$ erases:

$$
P_\text{straight} = I - \frac{m\,m^\top}{m^\top m}
$$

$$
P_\text{LEACE} = I - \frac{m\,m^\top \Sigma^{-1}}{m^\top \Sigma^{-1} m}
$$

For a Rayleigh quotient $\theta^\top A\,\theta / \theta^\top \theta$, remove the top eigenvector
of $A$. The predictor is left with the next eigenvalue. The picture has $A = \Sigma$.""",
        Quiz(
            "Compare the grey arrows of the two pictures. What does LEACE change?",
            ("Their direction", "Where they stop"),
            "Where they stop",
            "All run parallel to the line between the means. LEACE tilts the line they land on.",
        ),
        {"case": ("Means", "Regression", "Rayleigh")},
    ),
    Chapter(
        "leftovers",
        "What erasure does not do",
        "It only defeats straight cuts: **rings** and **XOR**, a chessboard, survive. "
        "Chapter 9 goes after such patterns.\n\n"
        "A **task** that goes with the concept suffers too, until chapter 10. And from "
        "**few rows** the direction comes out wrong, which only a probe on fresh rows can tell.",
        r"""Erasure promises equal means, on the rows that it saw, and nothing more:

$$
P\mu_A = P\mu_B
$$

From $n$ rows of $D$ dimensions, a fresh probe can reach about $\Phi(\sqrt{D/n})$, where $\Phi$ is
the normal distribution function.""",
        Quiz(
            "A linear probe is at chance. Could a neural network still read the concept?",
            ("Yes", "No"),
            "Yes",
            "It can draw curves. So we say “linearly erased”, and never “unbiased”.",
        ),
        {"case": ("Rings", "XOR", "Task", "Few rows")},
    ),
    Chapter(
        "real",
        "Now for real",
        "The same step works on words, sentences and pictures. Open one to play the game, and "
        "see what is left.",
        r"""For $C$ classes, the means differ in at most $C - 1$ directions. With those as the
orthonormal columns of $U$:

$$
P = I - U U^\top
$$""",
        Quiz(
            "The reviews come from three sites. How many directions must go?",
            ("One", "Two", "Three"),
            "Two",
            "Three centres lie in a plane, and two directions bring them together. Choose Reviews.",
        ),
        {"data": ("Words", "Reviews", "Faces")},
        (
            ("Erase gender from words", "erase", "words"),
            ("Erase the site from reviews", "erase", "reviews"),
            ("Erase a smile from faces", "images", "faces"),
        ),
    ),
    Chapter(
        "beyond",
        "Past the limits",
        "Here class A is narrow and B is wide, so a curved cut reads them after the means have "
        "met.\n\n**Quadratic** and the **kernel game** remove the width too. **Transport** guesses "
        "the class, and stretches A and squeezes B until they match. Each has a cost.",
        r"""The kernel game lowers the MMD, the best score of a predictor built from a kernel $k$:

$$
\text{MMD}^2 = \mathbb{E}\,k(a, a') + \mathbb{E}\,k(b, b') - 2\,\mathbb{E}\,k(a, b)
$$

Transport maps each class $c$ to one shared cloud, and mixes the maps by a probe's guess:

$$
x \mapsto \sum_c p(c \mid x)\,\big(\mu + A_c\,(x - \mu_c)\big)
$$""",
        Quiz(
            "Which keeps more of each point's neighbours?",
            ("Removing the width", "Stretching it"),
            "Stretching it",
            "Transport keeps the points' order across the width. But it needs a good probe.",
        ),
        {"method": ("Kernel game", "Quadratic", "Transport")},
    ),
    Chapter(
        "tangled",
        "Tangled concepts",
        "If most Yelp reviews are positive, the site's direction is partly the sentiment. "
        "Strengthen the link, and watch the task flatten.\n\nNow erase **within the task**: "
        "compare the sites among rows of one sentiment.",
        r"""If the concept explains a share $R^2$ of the task's variance, then after plain erasure a
linear model explains at most $1 - R^2$. Within the task, only these gaps go, one for each of its
classes $t$:

$$
P\,(\mu_{B,t} - \mu_{A,t}) = 0
$$""",
        Quiz(
            "After that, can the site still be guessed?",
            ("Yes, through the task", "Not at all"),
            "Yes, through the task",
            "A positive review is still likely to be Yelp's. Keeping the task keeps that much.",
        ),
        {"erase": ("Plainly", "Within the task")},
    ),
)
