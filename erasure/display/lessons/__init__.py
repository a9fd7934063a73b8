"""The text and the quiz of each chapter. The modules beside this one compute the animations.

Students answer a quiz before they try its chapter. The answer must therefore not appear in the
chapter's title, text, control labels, first caption or first frame.
"""

from erasure.display.lessons.chapter import Chapter, Quiz

CHAPTERS = (
    Chapter(
        "direction",
        "A concept is a direction",
        "Each point is a vector, such as a word's embedding. Its class, A or B, is the "
        "**concept** that we will erase.\n\n"
        "A **probe** is a classifier that predicts the concept. The pink arrow shows the weights "
        "of a **linear probe**. It predicts B if a vector's dot product with the arrow is above a "
        "threshold.\n\n"
        "If a probe beats guessing, the vectors hold the concept. Move the slider to push the "
        "classes together.",
        r"""The probe has weights $\theta$ (the arrow) and a bias $b$, which sets the threshold. Its
probability that a vector $x$ is in class B is

$$
p(x) = \frac{1}{1 + e^{-(\theta \cdot x + b)}}
$$""",
        Quiz(
            "There are four As for every B, and a probe gets 80% accuracy. Does that show that it "
            "has found the concept?",
            ("Yes", "No"),
            "No",
            "Always guessing A also gets 80%. This score is called chance, and a probe has to beat "
            "it. To see this, choose “4 to 1” and move the separation to 0.",
        ),
        {"shape": ("Round", "Stretched", "Slanted"), "balance": ("Even", "4 to 1")},
        labels={"balance": "Class sizes"},
    ),
    Chapter(
        "by_hand",
        "Erase it yourself",
        "An **eraser** hides a concept by removing a direction from the vectors. Here every point "
        "slides parallel to the purple arrow, until all the points lie on one line. This is "
        "called a **projection**.\n\n"
        "A new probe is then trained on the erased points. Its **loss** measures how wrong it is. "
        "The eraser wants a high loss, because a high loss means that the probe cannot find the "
        "concept.\n\n"
        "Move the slider to turn the arrow, and watch the points as the loss reaches its peak.",
        r"""The projection $P$ removes a direction $u$ of length 1 from a vector $x$:

$$
Px = x - (u \cdot x)\,u
$$

The loss is the mean of $-\log p$ over all the points, where $p$ is the probability that the probe
gave to a point's true class.""",
        Quiz(
            "Where does the arrow point when the loss is highest?",
            ("Along each cloud's length", "From one class mean to the other"),
            "From one class mean to the other",
            "Removing that direction puts both class means on the same spot. Choose another "
            "shape: the means do not move, so the peak stays at 30°.",
        ),
        {"shape": ("Slanted", "Round", "Stretched")},
    ),
    Chapter(
        "obvious",
        "The obvious choice can be wrong",
        "Why not simply remove the direction that the probe uses? **INLP** (iterative null-space "
        "projection) does that. It trains a probe, removes the probe's direction, and "
        "repeats.\n\n"
        "But a probe picks the direction in which the classes overlap least. That can differ from "
        "the direction between the class means, and then some of the concept remains.\n\n"
        "**R-LACE**, on the right, searches for the direction whose removal raises a new probe's "
        "loss the most. Press Step to remove a direction. Drag a plot to rotate it.",
        r"""Let the classes have the means $\mu_A$ and $\mu_B$, and the covariance $\Sigma$. The
probe's weights point along

$$
\theta \propto \Sigma^{-1}(\mu_B - \mu_A),
$$

but the direction that erases the concept is $\mu_B - \mu_A$.""",
        Quiz(
            "If both classes are round clouds, how many directions will INLP need to remove?",
            ("One", "Two", "All three"),
            "One",
            "Round clouds overlap least along the line between their means, so the probe picks "
            "the right direction at once. Choose “Round”, and press Step.",
        ),
        {"shape": ("Slanted", "Round")},
    ),
    Chapter(
        "game",
        "Erasure as a game",
        "Real vectors have hundreds of dimensions, so we cannot try every angle. R-LACE finds the "
        "direction with a game in which two players take turns.\n\n"
        "One player is the **classifier**, a linear probe. It changes its weights to lower the "
        "loss. The other is the **eraser**, which turns its direction to raise the loss. A "
        "player's **learning rate** sets the size of its steps.\n\n"
        "Press Play to follow the players. At the cross in the right plot, neither player can do "
        "better.",
        r"""The eraser chooses the projection $P$, knowing that the classifier will then choose its
best weights $\theta$:

$$
\max_P \; \min_\theta \; \sum_i \ell\big(z_i,\; \theta \cdot P x_i\big)
$$

Here $z_i$ is the class of the vector $x_i$, and $\ell$ is the loss. The R-LACE paper calls the
classifier the predictor.""",
        Quiz(
            "What happens if the eraser takes large steps and the classifier takes small ones?",
            ("The eraser wins sooner", "They circle the cross"),
            "They circle the cross",
            "The eraser reacts to a classifier that is out of date, so it overshoots again and "
            "again. Choose the second pair of learning rates, and press Play.",
        ),
        {"rates": ("Settle", "Circle")},
        labels={"rates": "Learning rates", "Settle": "Fast classifier", "Circle": "Fast eraser"},
    ),
    Chapter(
        "relaxation",
        "Removing part of a direction",
        "The left plot is a map of erasers. Each eraser on the circle removes one direction "
        "completely, at the angle shown.\n\n"
        "R-LACE trains its eraser by gradient steps, which cannot follow a curve. So it also "
        "allows erasers inside the circle, which remove part of two directions. This is called a "
        "**relaxation**, and the filled disc is called the **Fantope**.\n\n"
        "The shares removed from the two directions are called **eigenvalues**. Each must lie "
        "between 0 and 1, and they must add up to 1. Move the slider to see how R-LACE corrects a "
        "step that breaks these rules.",
        r"""Write the eraser as $P = I - Q$, so that $Q$ is the part that is removed. For an eraser
that removes $k$ directions, the Fantope is the set

$$
\{\,Q : 0 \preceq Q \preceq I,\; \operatorname{trace} Q = k\,\}.
$$

To return to the Fantope after a step, R-LACE replaces each eigenvalue $\lambda$ of $Q$ by
$\min(\max(\lambda - \gamma, 0), 1)$. It chooses the shift $\gamma$ so that the new eigenvalues add
up to $k$.""",
        Quiz(
            "The eraser at the centre of the disc shrinks every direction by half. How much of the "
            "concept does it hide?",
            ("Half of it", "None of it"),
            "None of it",
            "A probe can double its weights and make exactly the same predictions as before. That "
            "is why R-LACE finishes by moving to the nearest projection on the circle.",
        ),
    ),
    Chapter(
        "formulas",
        "Erasing with a formula",
        "Often no game is needed. A formula can give both classes the same **mean**, and then no "
        "linear probe beats chance.\n\n"
        "Chapter 2's projection (left) is **orthogonal**: points meet the line at a right angle. "
        "**LEACE** (right) is the eraser that moves the points least. **Edit size** is the mean "
        "squared distance moved, divided by the data's variance. Press Play.\n\n"
        "Two more cases have formulas. Choose **Regression** to erase a number, such as age. "
        "Choose **Rayleigh** to remove the direction in which the points vary most.",
        r"""Let $X$ hold the centred vectors, with covariance $\Sigma$ and labels $z$, and let
$m = X^\top z$. Any projection $P$ with $Pm = 0$ erases the concept. The plots show two of them:

$$
P_\text{orthogonal} = I - \frac{m\,m^\top}{m^\top m}
$$

$$
P_\text{LEACE} = I - \frac{m\,m^\top \Sigma^{-1}}{m^\top \Sigma^{-1} m}
$$

If the eraser's opponent maximises a Rayleigh quotient $\theta^\top A\,\theta / \theta^\top \theta$,
the best eraser removes the top eigenvector of $A$. The opponent can then reach only the second
eigenvalue. The plot uses $A = \Sigma$.""",
        Quiz(
            "Both erasers slide the points onto a line. What does LEACE do differently?",
            ("Slides them in another direction", "Stops them on another line"),
            "Stops them on another line",
            "Both erasers move every point parallel to the line between the class means. LEACE "
            "tilts the line on which the points land. Press Play, and compare the grey arrows.",
        ),
        {"case": ("Means", "Regression", "Rayleigh")},
    ),
    Chapter(
        "leftovers",
        "Putting an erasure to the test",
        "A concept is **linearly erased** when no linear probe beats chance. A **non-linear "
        "probe**, such as a neural network, can use a curved boundary. Press Play to test both "
        "kinds on **Rings**, or on **XOR**, a chessboard pattern.\n\n"
        "A **task** is a second label that we want to keep, such as a review's sentiment. Choose "
        "Task to see how erasure damages a task that is correlated with the concept.\n\n"
        "An eraser trained on **few rows** (few points) removes the wrong direction. To detect "
        "this, train the probe on **held-out rows**, which the eraser never saw.",
        r"""A linear eraser $P$ guarantees only that the class means are equal, and only on its
training rows:

$$
P\mu_A = P\mu_B
$$

Suppose that the eraser was trained on $n$ rows with $D$ dimensions. A probe trained on held-out
rows can then reach an accuracy of about $\Phi(\sqrt{D/n})$, where $\Phi$ is the cumulative
distribution function of the standard normal distribution.""",
        Quiz(
            "After erasure, a linear probe is at chance. Could a neural network still read the "
            "concept?",
            ("Yes", "No"),
            "Yes",
            "Classes with equal means can still differ in shape, and a curved boundary can use "
            "that. So we say “linearly erased”, and never “unbiased”. Chapter 9 erases such "
            "patterns too.",
        ),
        {"case": ("Rings", "XOR", "Task", "Few rows")},
    ),
    Chapter(
        "real",
        "Erasing real embeddings",
        "Press Play to erase a concept from real embeddings. In **Words**, he-leaning marks the "
        "words that the model treats as most male.\n\n"
        "A plot can show only two of the many dimensions. On the left, the horizontal axis is the "
        "concept's direction. The right plot uses **PCA**, which picks the two directions with "
        "the most variance, before erasure and again after it.\n\n"
        "Open a demo to run an eraser and see what remains:",
        r"""The means of $C$ classes differ in at most $C - 1$ directions. Let the orthonormal
columns of $U$ span those directions. The eraser is then

$$
P = I - U U^\top
$$""",
        Quiz(
            "Each review comes from one of three websites. How many directions must be removed to "
            "hide which one?",
            ("One", "Two", "Three"),
            "Two",
            "Three class means always lie in one plane. Removing the plane's two directions puts "
            "all three on the same spot. Choose “Reviews” to see it.",
        ),
        {"data": ("Words", "Reviews", "Faces")},
        (
            ("Erase gender from words", "erase", "words"),
            ("Erase the site from reviews (Amazon, IMDb or Yelp)", "erase", "reviews"),
            ("Erase a smile from faces", "images", "faces"),
        ),
    ),
    Chapter(
        "beyond",
        "Hiding a concept from non-linear probes",
        "Here the classes differ in height, and class A is also narrower than class B. A linear "
        "eraser removes the height, but a non-linear probe can still use the width.\n\n"
        "Three methods hide the width too. **Kernel game** (trained against a non-linear probe) "
        "and **Quadratic** (which compares variances) remove that direction. **Transport** "
        "guesses each point's class, then stretches A and squeezes B to match.\n\n"
        "Edits also change which points of a class are **nearest neighbours**. The pink bar shows "
        "the share of neighbours that are kept. Press Step to make each edit.",
        r"""The kernel game lowers the maximum mean discrepancy (MMD) between the classes. The MMD
is the best score of a classifier that is built from a kernel $k$. With $a, a'$ drawn from class A
and $b, b'$ from class B:

$$
\text{MMD}^2 = \mathbb{E}\,k(a, a') + \mathbb{E}\,k(b, b') - 2\,\mathbb{E}\,k(a, b)
$$

Transport has a matrix $A_c$ for each class $c$, which maps that class onto one shared cloud with
mean $\mu$. It weights these maps by a probe's probability $p(c \mid x)$ for each class:

$$
x \mapsto \sum_c p(c \mid x)\,\big(\mu + A_c\,(x - \mu_c)\big)
$$""",
        Quiz(
            "Which edit keeps more of each point's nearest neighbours?",
            ("Removing the width", "Stretching and squeezing it"),
            "Stretching and squeezing it",
            "Transport keeps the order of each class's points across the width, so more neighbours "
            "stay together. But it works only if its probe guesses the class well.",
        ),
        {"method": ("Kernel game", "Quadratic", "Transport")},
    ),
    Chapter(
        "tangled",
        "When the concept and the task go together",
        "Suppose that we erase a review's site (the concept), and want to keep its sentiment (the "
        "task). If most Yelp reviews are positive, then erasing “from Yelp” also erases part of "
        "“positive”. That damages the task.\n\n"
        "The two labels **agree** when a review is positive and from Yelp, or negative and from "
        "elsewhere. Move the slider to make this more common, and watch the two colours mix.\n\n"
        "Then choose **Within the task**. The eraser now compares the sites only among reviews "
        "with the same sentiment, and removes only that difference.",
        r"""Suppose that the concept explains a share $R^2$ of the task's variance. After ordinary
erasure, a linear model can explain at most $1 - R^2$ of that variance.

Erasing within the task removes only the difference between the concept's means inside each class
$t$ of the task:

$$
P\,(\mu_{B,t} - \mu_{A,t}) = 0
$$""",
        Quiz(
            "After erasing within the task, can a probe still guess the site better than chance?",
            ("Yes", "No"),
            "Yes",
            "A probe can read the sentiment, and a positive review is still more likely to come "
            "from Yelp. Keeping the task also keeps whatever the task says about the concept.",
        ),
        {"erase": ("Plainly", "Within the task")},
        labels={"Plainly": "Regardless of the task"},
    ),
)
